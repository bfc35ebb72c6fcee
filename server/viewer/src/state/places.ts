// Where on the timeline something is, and what can be asked about it.
import type { Explanation, Place, Range, SpanIds } from "../api/types";
import { rangeOf } from "../lib/range";

/** A thread or a distributed span. Only where there are several traces is `trace` needed. */
export interface Subject extends SpanIds {
  tid?: string;
  trace?: string;
}

/** A row for time graphs to scroll to: an entry of one view, or in any a subject or a trace's first. */
export interface Target extends Subject {
  view?: string;
  entry?: number;
  depth?: number;
  /** The state at this time is picked, if the row is that very entry, depth or span. */
  at?: bigint;
}

export type Question = Subject & Range;

/** Undefined unless the range has some length, and is of a span or of a thread that a scheduler could know. */
export function questionFor({ tid, trace, span, trace_id }: Subject, range: Range | undefined): Question | undefined {
  if (!range || range.end <= range.start) return undefined;
  if (/^[1-9]\d{0,9}$/.test(tid ?? "")) return { ...rangeOf(range), tid, trace };
  return span && trace_id ? { ...rangeOf(range), span, trace_id, trace } : undefined;
}

/** A GPU's stream is no thread to the path, but it has a thread's row in the flame chart. */
export function subjectOf({ tid, name, trace, span, trace_id }: Place): Subject {
  return { tid: tid?.toString() ?? (span ? undefined : /\bGPU \d+ stream (\d+)$/.exec(name)?.[1]), trace, span, trace_id };
}

/** Each thread once. */
export function threadsOn(explanation: Explanation): Subject[] {
  const threads = [explanation, ...explanation.path].map(subjectOf).filter(({ tid }) => tid !== undefined);
  return [...new Map(threads.map((thread) => [`${thread.tid}/${thread.trace}`, thread])).values()];
}
