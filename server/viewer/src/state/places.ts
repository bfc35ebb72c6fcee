// Where on the timeline something is, and what can be asked about it.
import type { Explanation, Place, Range, SpanIds, Trace } from "../api/types";
import { rangeOf } from "../lib/range";

/** A thread or a distributed span. Only where there are several traces is `trace` needed. */
export interface Subject extends SpanIds {
  tid?: string;
  trace?: string;
  /** The trace's place in the experiment, which tells it from its namesakes. */
  place?: number;
}

/** A row for time graphs to scroll to: an entry of one view, or in any a subject or a trace's first. */
export interface Target extends Subject {
  view?: string;
  entry?: number;
  depth?: number;
  /** The state at this time is picked, if the row is that very entry, depth or span. */
  at?: bigint;
  /** In place of a depth: the state from `at` until then, in any row of the thread. `name` breaks a tie. */
  until?: bigint;
  name?: string;
  /** It is the instant at `at` that is picked. */
  isInstant?: boolean;
  /** How long a step of the critical path spent in the state. */
  step?: bigint;
  /** It comes from a link, which may also say how the view is scrolled. */
  isRestored?: boolean;
}

export type Question = Subject & Range;

/** Undefined unless the range has some length, and is of a span or of a thread that a scheduler could know. */
export function questionFor({ tid, trace, place, span, trace_id }: Subject, range: Range | undefined): Question | undefined {
  if (!range || range.end <= range.start) return undefined;
  if (/^[1-9]\d{0,9}$/.test(tid ?? "")) return { ...rangeOf(range), tid, trace, place };
  return span && trace_id ? { ...rangeOf(range), span, trace_id, trace, place } : undefined;
}

/** A GPU's stream is no thread to the path, but it has a thread's row in the flame chart. */
export function subjectOf({ tid, name = "", trace, trace_index, span, trace_id }: Omit<Place, "name"> & { name?: string }): Subject {
  return { tid: tid?.toString() ?? (span ? undefined : /\bGPU \d+ stream (\d+)$/.exec(name)?.[1]), trace, place: trace_index, span, trace_id };
}

/** How the server and links name a subject's trace: by its UUID if another has its name. */
export function traceKeyOf({ trace, place }: Subject, traces: Trace[]): string | undefined {
  const own = traces[place ?? -1];
  if (!own) return trace;
  return traces.some((other) => other !== own && other.name === own.name) ? own.UUID : own.name;
}

export function traceOfKey(key: string | undefined, traces: Trace[]): Subject {
  const place = traces.findIndex(({ UUID, name }) => key === UUID || key === name);
  return place < 0 ? { trace: key } : { trace: traces[place]?.name, place };
}

/** The call that has just these times. */
export const callAt = (subject: Subject, { start, end }: Range, name?: string): Target => ({ ...subject, at: start, until: end, name });

/** Each thread once. */
export function threadsOn(explanation: Explanation): Subject[] {
  const threads = [explanation, ...explanation.path].map(subjectOf).filter(({ tid }) => tid !== undefined);
  return [...new Map(threads.map((thread) => [`${thread.tid}/${thread.place}`, thread])).values()];
}
