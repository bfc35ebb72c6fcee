// A form's field for one JSON Schema, and the value that it stands for.
import { parse } from "lossless-json";
import { listExperiments } from "../api/library";
import type { Schema } from "../api/types";
import { formatDuration, parseDuration } from "../lib/format";
import { useLoad } from "../lib/load";
import { IconButton } from "../lib/widgets";
import { useSession, type Session } from "../state/session";

/** What has been typed: a text, or for a list of objects their fields. */
export type Typed = string | Fields[];
export interface Fields {
  [name: string]: Typed | undefined;
}

const DURATIONS = ["offset", "period", "duration"];
const TIMES = ["origin", "start", "end"];
const DEFAULT_COLOR = "#808080";

/** An optional property also allows null. */
const typeOf = ({ type }: Schema) => [type].flat().find((each) => each !== "null");
const isList = (schema: Schema) => typeOf(schema) === "array" && !!schema.items?.properties;
const titleOf = (name: string) => name.replaceAll("_", " ").replace(/^./, (first) => first.toUpperCase());

function durationOf(name: string, text: string) {
  const duration = parseDuration(text);
  const hertz = name === "period" && /^\s*([\d.]+)\s*hz\s*$/i.exec(text)?.[1];
  if (hertz) return { ns: 0n, fraction: 1e9 / Number(hertz) };
  if (!duration) throw new Error(`${titleOf(name)}: "${text}" is no duration. Write it like 5ms, 1.5s or -250us.`);
  return duration;
}

function valueOf(session: Session, name: string, schema: Schema, typed: Typed): unknown {
  if (typeof typed !== "string") return typed.map((fields) => valuesOf(session, schema.items ?? {}, fields));
  const type = typeOf(schema);
  if (TIMES.includes(name)) return session.experiment.start + durationOf(name, typed).ns;
  if (DURATIONS.includes(name)) {
    const { ns, fraction } = durationOf(name, typed);
    return type === "number" && fraction ? Number(ns) + fraction : ns;
  }
  if (type === "array") return typed.split("\n").map((line) => line.trim()).filter(Boolean);
  try {
    return type && type !== "string" ? parse(typed) : typed;
  } catch {
    throw new Error(`${titleOf(name)} must be ${type === "object" ? "JSON" : "a number"}.`);
  }
}

/** Throws, naming the field, if one cannot be read. */
export const valuesOf = (session: Session, { properties = {} }: Schema, fields: Fields): object =>
  Object.fromEntries(Object.entries(properties).flatMap(([name, schema]) => (fields[name] ? [[name, valueOf(session, name, schema, fields[name])]] : [])));

export const blankOf = (session: Session, { properties = {}, required = [] }: Schema): Fields =>
  Object.fromEntries(Object.entries(properties).map(([name, schema]) => [
    name, isList(schema) ? [blankOf(session, schema.items ?? {})] : name === "trace" && required.includes(name) ? session.experiment.traces.at(-1)?.UUID : "",
  ]));

interface Props {
  name: string;
  schema: Schema;
  isRequired: boolean;
  text: string;
  onChange: (text: string) => void;
}

function Control({ name, schema, isRequired, text, onChange }: Props) {
  const { experiment, viewport } = useSession();
  const experiments = useLoad(name === "baseline" ? listExperiments : undefined, []).data ?? [];
  const common = { "aria-label": titleOf(name), required: isRequired, value: text, onInput: (event: Event) => onChange((event.currentTarget as HTMLInputElement).value) };
  const type = typeOf(schema);
  const named = name === "trace" ? experiment.traces : name === "baseline" ? experiments.filter(({ UUID }) => UUID !== experiment.UUID) : undefined;
  const options = named?.map(({ UUID, name: shown }) => [UUID, shown]) ?? (type === "boolean" ? ["true", "false"] : schema.enum?.filter(Boolean))?.map((option) => [option, option]);
  if (options) return <select {...common}>{!(isRequired && text) && <option />}{options.map(([value, shown]) => <option key={value} value={value}>{shown}</option>)}</select>;
  if (name === "color") return <input {...common} type="color" value={text || DEFAULT_COLOR} />;
  if (type === "array" || type === "object" || name === "source") return <textarea {...common} rows={4} spellcheck={false} placeholder={type === "array" ? "One on each line" : type === "object" ? "JSON" : ""} />;
  if (!DURATIONS.includes(name) && !TIMES.includes(name)) return <input {...common} type="text" />;

  const read = parseDuration(text);
  const selected = TIMES.includes(name) ? viewport.selection.value?.[name === "end" ? "end" : "start"] : undefined;
  return (
    <span class="actions">
      <input {...common} type="text" placeholder={name === "period" ? "5ms, or 60Hz" : "5ms"} />
      <span class="muted">{read && formatDuration(read.ns, 9)} {TIMES.includes(name) && "after the trace's start"}</span>
      {selected !== undefined && <button type="button" class="link" onClick={() => onChange(`${selected - experiment.start}ns`)}>From the selection</button>}
    </span>
  );
}

export function FieldList({ schema, fields, onChange }: { schema: Schema; fields: Fields; onChange: (fields: Fields) => void }) {
  const session = useSession();
  return Object.entries(schema.properties ?? {}).map(([name, own]) => {
    const typed = fields[name] ?? "";
    const set = (to: Typed) => onChange({ ...fields, [name]: to });
    const isRequired = !!schema.required?.includes(name);
    // The schema speaks of nanoseconds, but these fields take any unit.
    const description = own.description?.replace(/^Nanoseconds/, "The time").replace(/^In nanoseconds; by/, "By").replace(/; may have a fraction|The name or UUID of /, "");
    return typeof typed === "string" ? (
      <div key={name} class="field">
        <span>{titleOf(name)}{!isRequired && <span class="muted"> (optional)</span>}</span>
        <div><Control name={name} schema={own} isRequired={isRequired} text={typed} onChange={set} /><small class="muted">{description}</small></div>
      </div>
    ) : (
      <div key={name} class="fields">
        {typed.map((item, i) => (
          <fieldset key={i} class="fields">
            <legend>{titleOf(name).replace(/s$/, "")} {i + 1}{typed.length > 1 && <IconButton icon="close" label="Remove it" onClick={() => set(typed.filter((each) => each !== item))} />}</legend>
            <FieldList schema={own.items ?? {}} fields={item} onChange={(changed) => set(typed.map((each) => (each === item ? changed : each)))} />
          </fieldset>
        ))}
        <p><button type="button" onClick={() => set([...typed, blankOf(session, own.items ?? {})])}>Add another</button></p>
      </div>
    );
  });
}
