// The calls that most exceeded their usual time. They come from the statistics, which the index
// has ready, so that finding them reads none of the other calls. Unfinished calls have no longest
// there, and labels are not there at all.
import type { Output, Range, Trace, Tree } from "../api/types";
import { traceOf } from "../graph/rows";
import { parseQuantity } from "../lib/format";
import { contains, length, parseRange } from "../lib/range";
import { buildTree } from "../lib/tree";
import { findKnown, isKnown } from "../state/outputs";
import type { Subject } from "../state/places";
import type { Session } from "../state/session";

const CANDIDATES = 40;
const SHOWN = 8;
/** Fewer calls than this have no usual time. */
const LEAST_COUNT = 4;
const LEAST_UNNESTED_SHARE = 0.7;

/** For each table, how to select a row's name and place. */
const PLACES = {
  calls: "c.name, c.trace, c.tid, t.name, c.depth from calls c left join threads t using (utid)",
  syscalls: "c.name, c.trace, c.tid, t.name from syscalls c left join threads t using (utid)",
  binder: "null, c.trace, c.client_tid, t.name from binder_calls c left join threads t on t.utid = c.client_utid",
  spans: "c.service || ': ' || c.name, c.trace, null, null, null, c.span_id, c.trace_id from spans c",
};

type Table = keyof typeof PLACES;

export interface Outlier extends Range, Subject {
  name: string;
  table: Table;
  count: number;
  /** The mean of the others of its name; NaN if they are too few, or not alike. */
  usual: number;
  thread?: string;
  depth?: number;
}

function candidatesOf({ headers, entries }: Tree, table: Table, traces: Trace[]): Outlier[] {
  return [...buildTree(entries).nodes.values()].flatMap((node) => {
    const { entry: { labels }, children, depth } = node;
    const cell = (name: string) => labels[headers.findIndex((header) => header.name === name)] ?? "";
    const range = depth > 1 && !children.length && parseRange(cell("Max Time Range"));
    if (!range) return [];
    const count = parseQuantity(cell("Count"));
    // Total has the time of a recursion only once. Calls that mostly hold one another are not alike.
    const sum = count * parseQuantity(cell("Average"));
    const areAlike = count >= LEAST_COUNT && parseQuantity(cell("Total")) >= sum * LEAST_UNNESTED_SHARE;
    const usual = areAlike ? Math.max(0, sum - Number(length(range))) / (count - 1) : NaN;
    return [{ ...range, name: labels[0] ?? "", trace: traceOf(node, traces), table, count, usual }];
  });
}

/** The statistics do not tell on which thread, or which span. */
async function addPlaces(session: Session, outliers: Outlier[], table: Table, signal: AbortSignal) {
  const { rows } = await session.api.sql({ query: `select c.ts, c.dur, ${PLACES[table]} where c.ts in (${outliers.map(({ start }) => start).join()})` }, signal);
  const { traces } = session.experiment;
  for (const outlier of outliers) {
    const alike = rows.filter(([ts, dur, , trace]) =>
      BigInt(ts ?? 0) === outlier.start && BigInt(dur ?? 0) === length(outlier) && (!outlier.trace || traces[Number(trace)]?.name === outlier.trace));
    const [, , , , tid, thread, depth, span, request] = alike.find((row) => row[2] === outlier.name) ?? alike[0] ?? [];
    Object.assign(outlier, { tid: tid?.toString(), thread: thread?.toString(), depth: depth ?? undefined, span, trace_id: request });
  }
}

const holds = (outer: Outlier, inner: Outlier): boolean => contains(outer, inner) && outer.trace === inner.trace &&
  (inner.span ? outer.trace_id === inner.trace_id && length(outer) > length(inner) : outer.tid === inner.tid && (outer.depth ?? 0) < (inner.depth ?? 0));

export async function findOutliers(session: Session, signal: AbortSignal): Promise<Outlier[]> {
  const outputs = session.outputs.peek();
  const hasCalls = findKnown(outputs, "callStatistics");
  const tableOf = (output: Output): Table | undefined => {
    if (isKnown(output, "spanStatistics")) return "spans";
    if (isKnown(output, "binderStatistics")) return "binder";
    if (isKnown(output, "callStatistics")) return "calls";
    return !hasCalls && isKnown(output, "syscallStatistics") ? "syscalls" : undefined;
  };
  const candidates = await Promise.all(outputs.map(async (output) => {
    const table = tableOf(output);
    return table ? candidatesOf(await session.api.output(output).tree({}, signal), table, session.experiment.traces) : [];
  }));

  // Calls with no usual time come last.
  const excess = (outlier: Outlier) => Number(length(outlier)) - outlier.usual || 0;
  const ranked = candidates.flat().sort((a, b) => excess(b) - excess(a) || Number(length(b) - length(a))).slice(0, CANDIDATES);
  // Without SQL the list is still of use, though it cannot lead to a thread.
  for (const table of new Set(ranked.map((outlier) => outlier.table))) {
    await addPlaces(session, ranked.filter((outlier) => outlier.table === table), table, signal).catch(() => undefined);
  }

  // Of calls within one another, the outermost tells the story.
  const isWithin = (inner: Outlier, outer: Outlier) =>
    !Number.isNaN(outer.usual) && holds(outer, inner) && excess(outer) > excess(inner) / 2;
  return ranked.filter((inner) => !ranked.some((outer) => isWithin(inner, outer))).slice(0, SHOWN);
}
