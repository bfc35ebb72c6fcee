import type { Match } from "../api/answers";
import type { Arrow, Entry, Range, State, Window } from "../api/types";
import { bisect, compare, max } from "../lib/range";
import { matcherOf, nameOfState, type Found, type Page, type Query, type Source, type Styles } from "./source";

export interface HeldState extends State {
  details: Record<string, string>;
}

/** States are in order. */
export interface HeldRow {
  entry: Entry;
  states: HeldState[];
}

const touches = (window: Window) => (item: Arrow | State) => item.start <= window.end && item.end >= window.start;

/** Of ranges in the order of their starts. One within another counts once. */
function covered(ranges: Range[]): bigint {
  let [sum, until] = [0n, 0n];
  for (const { start, end } of ranges) {
    sum += max(0n, end - max(start, until));
    until = max(until, end);
  }
  return sum;
}

function search(rows: HeldRow[], query: Query, { from, isBackward, most }: Page, whole: bigint | undefined): Found {
  const matcher = matcherOf(query);
  const all = rows.flatMap(({ entry, states }) => states.filter((state) => matcher(nameOfState(state))).map((state): Match =>
    ({ entryId: entry.id, start: state.start, end: state.end, name: nameOfState(state), elementType: "STATE" })));
  all.sort((a, b) => compare(a.start, b.start) || a.entryId - b.entryId);
  const edge = from === undefined ? (isBackward ? all.length : 0) : bisect(all, ({ start }) => (isBackward ? start > from : start >= from));
  const lowIndex = isBackward ? Math.max(0, edge - most) : edge;
  const share = whole ? Number(covered(all)) / Number(whole) : undefined;
  return { count: all.length, lowIndex, matches: all.slice(lowIndex, isBackward ? edge : edge + most), share };
}

/** A source for rows that the page has laid out itself. A flame graph gives its `whole` weight. */
export function heldSource(id: string, rows: HeldRow[], styles: Styles, { arrows = [], whole }: { arrows?: Arrow[]; whole?: bigint }): Source {
  const byId = new Map(rows.map((row) => [row.entry.id, row.states]));
  return {
    id,
    leavesHoles: false,
    holds: whole === undefined ? undefined : "paths",
    load: () => Promise.resolve({ tree: { headers: [], entries: rows.map((row) => row.entry) }, styles }),
    states: (window, ids) => Promise.resolve(ids.map((entryId) => ({ entryId, states: (byId.get(entryId) ?? []).filter(touches(window)) }))),
    search: (query, ids, page) => Promise.resolve().then(() => search(rows.filter(({ entry }) => ids.includes(entry.id)), query, page, whole)),
    arrows: (window) => Promise.resolve(arrows.filter(touches(window))),
    annotations: () => Promise.resolve([]),
    details: (_, at) => Promise.resolve((at as HeldState).details),
  };
}
