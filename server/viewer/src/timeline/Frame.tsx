// The heading and the height of a view on the timeline.
import type { ComponentChildren } from "preact";
import { useRef, useState } from "preact/hooks";
import { Splitter } from "../lib/Splitter";
import { Busy, Icon, IconButton } from "../lib/widgets";

const HEADING_HEIGHT = 32;
const LEAST_HEIGHT = 136;

export interface Heading {
  title: string;
  description: string;
  onClose: () => void;
}

interface Props {
  /** A view in a tab has none, and fills the tab. */
  heading?: Heading;
  tools?: ComponentChildren;
  /** What the content would take if there were room. */
  height: number;
  busy: boolean;
  children: ComponentChildren;
}

export function Frame({ heading, tools, height, busy, children }: Props) {
  const [isFolded, setFolded] = useState(false);
  const [chosenHeight, setChosenHeight] = useState<number>();
  const section = useRef<HTMLElement>(null);
  const whole = HEADING_HEIGHT + height;
  const style = !heading ? undefined
    : isFolded ? { flex: "none" }
    : chosenHeight ? { flex: "none", height: chosenHeight }
    : { maxHeight: whole, minHeight: Math.min(whole, LEAST_HEIGHT) };
  const resize = (pixels: number) =>
    setChosenHeight((old) => Math.max(2 * HEADING_HEIGHT, (old ?? section.current?.offsetHeight ?? 0) + pixels));

  return (
    <section class="view" aria-label={heading?.title} aria-busy={busy} style={style} ref={section}>
      <header>
        {heading && (
          <button type="button" class="quiet title" title={heading.description} aria-expanded={!isFolded} onClick={() => setFolded(!isFolded)}>
            <Icon name={isFolded ? "closed" : "open"} /><span>{heading.title}</span>
          </button>
        )}
        <div class="tools">{!isFolded && tools}</div>
        {heading && <IconButton icon="close" label={`Close ${heading.title}`} onClick={heading.onClose} />}
        <Busy when={busy} />
      </header>
      {!isFolded && children}
      {heading && !isFolded && <Splitter label={`Height of ${heading.title}`} onMove={resize} />}
    </section>
  );
}
