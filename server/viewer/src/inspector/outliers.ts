// The calls that most exceeded their usual time. They come from the statistics, which the index
// has ready, so that finding them reads none of the other calls. Unfinished calls have no longest
// there, and labels are not there at all.
import type { Range, Tree } from "../api/types";
import { parseQuantity } from "../lib/format";
import { contains, length, parseRange } from "../lib/range";
import { buildTree } from "../lib/tree";
import { findKnown, isKnown } from "../state/outputs";
import type { Session } from "../state/session";

const CANDIDATES = 40;
const SHOWN = 8;
/** Fewer calls than this have no usual time. */
const LEAST_COUNT = 4;
const LEAST_UNNESTED_SHARE = 0.7;

export interface Outlier extends Range {
  name: string;
  count: number;
  /** The mean of the others of its name; NaN if they are too few, or not alike. */
  usual: number;
  tid?: string;
  thread?: string;
  depth?: number;
  trace?: string;
}

function candidatesOf({ headers, entries }: Tree): Outlier[] {
  return [...buildTree(entries).nodes.values()].flatMap(({ entry: { labels }, children, depth }) => {
    const cell = (name: string) => labels[headers.findIndex((header) => header.name === name)] ?? "";
    const range = depth > 1 && !children.length && parseRange(cell("Max Time Range"));
    if (!range) return [];
    const count = parseQuantity(cell("Count"));
    // Total has the time of a recursion only once. Calls that mostly hold one another are not alike.
    const sum = count * parseQuantity(cell("Average"));
    const areAlike = count >= LEAST_COUNT && parseQuantity(cell("Total")) >= sum * LEAST_UNNESTED_SHARE;
    const usual = areAlike ? Math.max(0, sum - Number(length(range))) / (count - 1) : NaN;
    return [{ ...range, name: labels[0] ?? "", count, usual }];
  });
}

/** The statistics do not tell on which thread. */
async function addThreads(session: Session, outliers: Outlier[], table: string, signal: AbortSignal) {
  const { rows } = await session.api.sql({
    query: `select c.ts, c.dur, c.name, c.tid, t.name, ${table === "calls" ? "c.depth" : "null"}, c.trace
            from ${table} c left join threads t using (utid) where c.ts in (${outliers.map(({ start }) => start).join()})`,
  }, signal);
  const { traces } = session.experiment;
  for (const outlier of outliers) {
    const alike = rows.filter(([ts, dur]) => BigInt(ts ?? 0) === outlier.start && BigInt(dur ?? 0) === length(outlier));
    const [, , , tid, thread, depth, trace] = alike.find((row) => row[2] === outlier.name) ?? alike[0] ?? [];
    Object.assign(outlier, {
      tid: tid?.toString(), thread: thread?.toString(), depth: depth ?? undefined,
      trace: traces.length > 1 ? traces[Number(trace)]?.name : undefined,
    });
  }
}

export async function findOutliers(session: Session, signal: AbortSignal): Promise<Outlier[]> {
  const outputs = session.outputs.peek();
  const table = findKnown(outputs, "flameChart") ? "calls" : "syscalls";
  const sources = outputs.filter((output) => isKnown(output, table === "calls" ? "callStatistics" : "syscallStatistics"));
  const trees = await Promise.all(sources.map((output) => session.api.output(output).tree({}, signal)));

  // Calls with no usual time come last.
  const excess = (outlier: Outlier) => Number(length(outlier)) - outlier.usual || 0;
  const ranked = trees.flatMap(candidatesOf).sort((a, b) => excess(b) - excess(a) || Number(length(b) - length(a))).slice(0, CANDIDATES);
  // Without SQL the list is still of use, though it cannot lead to a thread.
  if (ranked.length) await addThreads(session, ranked, table, signal).catch(() => undefined);

  // Of calls within one another, the outermost tells the story.
  const isWithin = (inner: Outlier, outer: Outlier) =>
    !Number.isNaN(outer.usual) && outer.tid === inner.tid && contains(outer, inner) && (outer.depth ?? 0) < (inner.depth ?? 0) && excess(outer) > excess(inner) / 2;
  return ranked.filter((inner) => !ranked.some((outer) => isWithin(inner, outer))).slice(0, SHOWN);
}
