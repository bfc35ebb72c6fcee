// What is fetched for the rows in view.
import { useEffect, useRef, useState } from "preact/hooks";
import type { Annotation, Arrow, State, Window } from "../api/types";
import { useFollow, type Loaded } from "../lib/load";
import { rangeText } from "../lib/range";
import type { Viewport } from "../state/viewport";
import { MAX_ARROWS } from "./arrows";
import { idsOf, type Row } from "./rows";
import type { Source } from "./source";
import { windowFor, windowKey } from "./window";

/** Rows are fetched in groups, so that a short scroll needs no request. */
const GROUP = 8;

/** Reading this many states takes a frame's time, so such a view is fetched coarsely while it moves. */
const MANY_STATES = 12_000;
const COARSENESS = 6;
const REST_MS = 150;

export interface Content {
  source: Source;
  window: Window;
  isFiltered: boolean;
  states: Map<number, State[]>;
  annotations: Annotation[];
  arrows: Arrow[];
}

export function idsAround(rows: Row[], first: number, last: number): number[] {
  const near = rows.slice(Math.max(0, Math.floor(first / GROUP - 0.5) * GROUP), Math.ceil((last + 1) / GROUP + 0.5) * GROUP);
  // An entry that has no states can still have annotations.
  return [...new Set(near.flatMap(idsOf))].filter((id) => id >= 0);
}

/** Whether `value` has changed in the last moments. */
function useIsChanging(value: string): boolean {
  const [settled, setSettled] = useState(value);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(value), REST_MS);
    return () => clearTimeout(timer);
  }, [value]);
  return settled !== value;
}

export function useContent(source: Source, viewport: Viewport, width: number, ids: number[], filter: string, wantsArrows: boolean): Loaded<Content> {
  const range = viewport.range.value;
  const isDense = useRef(false);
  const isCoarse = useIsChanging(rangeText(range)) && isDense.current && source.leavesHoles;
  const window = windowFor(range, viewport.bounds, isCoarse ? width / COARSENESS : width);

  async function load(signal: AbortSignal): Promise<Content> {
    const [rows, annotations, arrows] = await Promise.all([
      source.states(window, ids, filter, signal),
      source.annotations(window, ids, signal),
      wantsArrows ? source.arrows({ ...window, nbTimes: MAX_ARROWS }, signal) : [],
    ]);
    const count = rows.reduce((sum, row) => sum + row.states.length, 0);
    isDense.current = count * (isCoarse ? COARSENESS : 1) > MANY_STATES;
    return { source, window, isFiltered: !!filter, annotations, arrows, states: new Map(rows.map((row) => [row.entryId, row.states])) };
  }
  const loaded = useFollow(ids.length && window.nbTimes ? load : undefined, [source, windowKey(window), ids.join(), filter, wantsArrows]);
  return loaded.data && loaded.data.source !== source ? { busy: loaded.busy } : loaded;
}
