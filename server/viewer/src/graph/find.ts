// Finding states: under the pointer, at a time, and by search.
import type { Annotation, Range, State, StateRow } from "../api/types";
import { bisect, length, scale } from "../lib/range";
import type { Point } from "../timeline/Plot";
import { MARK_RADIUS, type Scene } from "./paint";
import { idsOf, rowIndexAt, type Row } from "./rows";
import { isDimmed, type Source } from "./source";

/** How far beside a thin state the pointer may be. */
const REACH_PIXELS = 2;
const ROWS_PER_SEARCH = 500;
const SEARCH_SAMPLES = 16;

export interface Hit {
  row: Row;
  state?: State;
  annotation?: Annotation;
  isHole?: boolean;
}

export function hitTest({ visible, scrollTop, content, range, width }: Scene, { y, time }: Point): Hit | undefined {
  const row = visible[rowIndexAt(visible, y + scrollTop)];
  if (!row) return undefined;
  const pixels = (count: number) => scale(length(range), count / width);
  const isNear = (start: bigint, end: bigint, reach: bigint) => start - reach <= time && time <= end + reach;
  const annotationOn = (id: number) => content?.annotations.find((each) =>
    each.entryId === id && isNear(each.time, each.time + each.duration, pixels(id < 0 ? REACH_PIXELS : MARK_RADIUS)));

  const mark = idsOf(row).map(annotationOn).find(Boolean);
  if (mark) return { row, annotation: mark };
  const states = content?.states.get(row.entry.id);
  const index = bisect(states ?? [], (each) => each.end > time);
  const [before, at, after] = [index - 1, index, index + 1].map((i) => states?.[i]);
  const state = (at?.style && at.start <= time ? at : undefined) ??
    [before, at, after].find((each) => each?.style && isNear(each.start, each.end, pixels(REACH_PIXELS)));
  if (state) return { row, state };
  const isInRow = isNear(row.entry.start ?? time, row.entry.end ?? time, 0n);
  return { row, annotation: annotationOn(-1), isHole: states && row.entry.hasData && content?.source.leavesHoles && isInRow && !(at && at.start <= time) };
}

export async function stateAt(source: Source, id: number, time: bigint, signal?: AbortSignal): Promise<State | undefined> {
  const [row] = await source.states({ start: time, end: time + 1n, nbTimes: 4 }, [id], "", false, signal);
  return row?.states.find((state) => state.style && state.start <= time && time < state.end);
}

export interface Match {
  id: number;
  state: State;
}

function earliest(rows: StateRow[], from: bigint, best: Match | undefined): Match | undefined {
  for (const { entryId, states } of rows) {
    const state = states.find((each) => each.style && !isDimmed(each) && each.start >= from);
    if (state && (!best || state.start < best.state.start)) best = { id: entryId, state };
  }
  return best;
}

/** The first match that starts in the range, however short it is. */
export async function firstMatch(source: Source, ids: number[], search: string, range: Range): Promise<Match | undefined> {
  let best: Match | undefined;
  for (let i = 0; i < ids.length && range.start <= range.end; i += ROWS_PER_SEARCH) {
    const window = { start: range.start, end: best?.state.start ?? range.end, nbTimes: SEARCH_SAMPLES };
    best = earliest(await source.states(window, ids.slice(i, i + ROWS_PER_SEARCH), search, true), range.start, best);
  }
  return best;
}
