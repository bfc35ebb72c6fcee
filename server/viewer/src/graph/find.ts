// Finding states: under the pointer, and at a time.
import type { Annotation, State } from "../api/types";
import { bisect, length, scale } from "../lib/range";
import type { Point } from "../timeline/Plot";
import { MARK_HEIGHT, MARK_RADIUS, type Scene } from "./paint";
import { idsOf, rowIndexAt, type Row } from "./rows";
import type { Source } from "./source";

/** How far beside a thin state the pointer may be. */
const REACH_PIXELS = 2;

export interface Hit {
  row: Row;
  state?: State;
  annotation?: Annotation;
  isHole?: boolean;
}

export function hitTest({ visible, scrollTop, content, range, width }: Scene, { y, time }: Point): Hit | undefined {
  const row = visible[rowIndexAt(visible, y + scrollTop)];
  if (!row || y + scrollTop < row.top) return undefined;
  const pixels = (count: number) => scale(length(range), count / width);
  const isNear = (start: bigint, end: bigint, reach: bigint) => start - reach <= time && time <= end + reach;
  const annotationOn = (id: number) => content?.annotations.find((each) =>
    each.entryId === id && isNear(each.time, each.time + each.duration, pixels(id < 0 ? REACH_PIXELS : MARK_RADIUS)));

  const mark = idsOf(row).map(annotationOn).find(Boolean);
  if (mark && y + scrollTop - row.top <= MARK_HEIGHT + 1) return { row, annotation: mark };
  const states = content?.states.get(row.entry.id);
  const index = bisect(states ?? [], (each) => each.end > time);
  const [before, at, after] = [index - 1, index, index + 1].map((i) => states?.[i]);
  const state = (at?.style && at.start <= time ? at : undefined) ??
    // A counter's neighbouring value did not hold at this time.
    [before, at, after].find((each) => each?.style && each.style.values.height === undefined && isNear(each.start, each.end, pixels(REACH_PIXELS)));
  if (mark && !(state && state.start <= time && time < state.end)) return { row, annotation: mark };
  if (state) return { row, state };
  const isInRow = isNear(row.entry.start ?? time, row.entry.end ?? time, 0n);
  return { row, annotation: annotationOn(-1), isHole: states && row.entry.hasData && content?.source.leavesHoles && isInRow && !(at && at.start <= time) };
}

/** For each of these rows that has one, its id and its state at that time. */
export async function statesAt(source: Source, ids: number[], time: bigint, signal?: AbortSignal): Promise<[number, State][]> {
  const rows = await source.states({ start: time, end: time + 1n, nbTimes: 4 }, ids, "", signal);
  return rows.flatMap(({ entryId, states }) =>
    states.filter(({ style, start, end }) => style && start <= time && time < end).map((state): [number, State] => [entryId, state]));
}

export const stateAt = async (source: Source, id: number, time: bigint, signal?: AbortSignal): Promise<State | undefined> =>
  (await statesAt(source, [id], time, signal))[0]?.[1];
