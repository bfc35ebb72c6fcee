// Small parts that every panel uses.
import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { retries, type Loaded } from "./load";
import { shortName } from "./names";

const ICONS = {
  add: "M8 3v10M3 8h10",
  close: "M4 4l8 8M12 4l-8 8",
  closed: "M6 4l4 4-4 4",
  open: "M4 6l4 4 4-4",
  up: "M4 10l4-4 4 4",
  fit: "M2 3v10M14 3v10M4.5 8h7M6 6L4 8l2 2M10 6l2 2-2 2",
  folder: "M2 4h4l1.5 1.5H14V13H2z",
  file: "M4 2h5l3 3v9H4zM9 2v3h3",
  link: "M7 9l2-2M7.5 4.5l1-1a2.8 2.8 0 014 4l-1 1M8.5 11.5l-1 1a2.8 2.8 0 01-4-4l1-1",
  theme: "M13.5 9.5A5.7 5.7 0 016.5 2.5a5.7 5.7 0 107 7z",
  help: "M5.5 6a2.5 2.5 0 113.8 2.1C8.5 8.6 8 9 8 10M8 12.6v.1",
  arrows: "M3 13L13 3M7 3h6v6",
  side: "M2 3h12v10H2zM10 3v10",
  pin: "M6 2.5h4M6.8 2.5v4L4.5 9.5h7L9.2 6.5v-4M8 9.5V14",
  bookmark: "M4.5 2.5h7v11L8 10.5l-3.5 3z",
  edit: "M3 13l.6-3L11 2.6 13.4 5 6 12.4z",
  copy: "M6 6h7.5v7.5H6zM10 6V2.5H2.5V10H6",
  fold: "M5 2.5l3 3 3-3M5 13.5l3-3 3 3",
  unfold: "M5 6l3-3 3 3M5 10l3 3 3-3",
  warning: "M8 2.5l6 11H2zM8 7v3M8 11.9v.1",
  trash: "M3 4.5h10M6.5 4.5v-2h3v2M4.5 4.5l.5 9h6l.5-9",
};

type IconName = keyof typeof ICONS;

export function Icon({ name }: { name: IconName }) {
  return <svg class="icon" viewBox="0 0 16 16" aria-hidden="true"><path d={ICONS[name]} /></svg>;
}

export function IconButton(props: { icon: IconName; label: string; pressed?: boolean; onClick: () => void }) {
  return (
    <button type="button" class="quiet square" title={props.label} aria-label={props.label} aria-pressed={props.pressed} onClick={props.onClick}>
      <Icon name={props.icon} />
    </button>
  );
}

/** A button with a short sign, such as `.*`, that stays pressed. */
export function Toggle(props: { sign: string; label: string; pressed: boolean; onChange: (pressed: boolean) => void }) {
  return (
    <button type="button" class="quiet square sign" title={props.label} aria-label={props.label} aria-pressed={props.pressed} onClick={() => props.onChange(!props.pressed)}>
      {props.sign}
    </button>
  );
}

export function Check(props: { label: string; checked: boolean; onChange: (checked: boolean) => void }) {
  return (
    <label class="check">
      <input type="checkbox" checked={props.checked} onChange={(event) => props.onChange(event.currentTarget.checked)} />
      {props.label}
    </label>
  );
}

/** `options` are pairs of a value and its text. */
export function Choice(props: { label: string; value: string; options: [string, string][]; onChange: (value: string) => void }) {
  return (
    <label class="check">
      {props.label}
      <select value={props.value} onChange={(event) => props.onChange(event.currentTarget.value)}>
        {props.options.map(([value, text]) => <option key={value} value={value}>{text}</option>)}
      </select>
    </label>
  );
}

/** A list of things to do. It is absent while it has none. */
export function Menu({ label, items }: { label: string; items: [text: string, action: () => void][] }) {
  function onChange({ currentTarget: select }: { currentTarget: HTMLSelectElement }) {
    items[select.selectedIndex - 1]?.[1]();
    select.selectedIndex = 0;
  }
  return items.length ? <select class="menu" aria-label={label} onChange={onChange}><option hidden>{label}</option>{items.map(([text], i) => <option key={i}>{text}</option>)}</select> : null;
}

export const Swatch = ({ color, isHatched }: { color: string; isHatched?: boolean }) =>
  <i class={isHatched ? "swatch hatched" : "swatch"} style={{ backgroundColor: color }} />;

export const Empty = ({ children }: { children: ComponentChildren }) => <p class="notice">{children}</p>;

export const Problem = ({ text }: { text?: string }) => (text ? <p class="problem" role="alert">{text}</p> : null);

/** What stands in for data that is late, or has failed. */
export function Pending({ of }: { of: Loaded<unknown> }) {
  if (of.error === undefined) return <p class="notice late" role="status">Loading…</p>;
  return (
    <p class="problem" role="alert">
      {of.error} <button type="button" onClick={() => retries.value++}>Try again</button>
    </p>
  );
}

export const Busy = ({ when }: { when: boolean }) => (when ? <div class="busy" /> : null);

const LONG_TEXT = 100;

/** A long text takes a few lines until it is asked for. A name also loses its arguments. */
export function Abridged({ text, isName }: { text: string; isName?: boolean }) {
  const [whole, setWhole] = useState<string>();
  const short = (isName ? shortName(text) : text).slice(0, LONG_TEXT);
  if (short === text) return <>{text}</>;
  return <>{whole === text ? text : short} <button type="button" class="link" onClick={() => setWhole(whole === text ? undefined : text)}>{whole === text ? "less" : "more"}</button></>;
}

export function Facts({ facts }: { facts: [string, string][] }) {
  return <dl class="facts">{facts.map(([name, value], i) => <div key={i}><dt>{name}</dt><dd><Abridged text={value} /></dd></div>)}</dl>;
}

/** A handler for a form's submission, which stays on the page. */
export const submitting = (action: () => void) => (event: Event) => {
  event.preventDefault();
  action();
};

export function Progress({ title, fraction, text }: { title: string; fraction: number; text: string }) {
  return (
    <>
      <h3>{title}</h3>
      {fraction > 0 ? <progress key="known" aria-label={title} value={fraction} /> : <progress aria-label={title} />}
      <p class="muted" role="status">{text}</p>
    </>
  );
}
