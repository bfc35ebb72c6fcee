// What is fetched for the rows in view.
import type { Annotation, Arrow, State, Window } from "../api/types";
import { useFollow, type Loaded } from "../lib/load";
import type { Row } from "./rows";
import type { Source } from "./source";
import { windowKey } from "./window";

/** Rows are fetched in groups, so that a short scroll needs no request. */
const GROUP = 8;
/** More arrows than this hide what is under them. */
const MAX_ARROWS = 250;

export interface Content {
  source: Source;
  window: Window;
  states: Map<number, State[]>;
  annotations: Annotation[];
  arrows: Arrow[];
}

export function idsAround(rows: Row[], first: number, last: number): number[] {
  const near = rows.slice(Math.max(0, Math.floor(first / GROUP - 0.5) * GROUP), Math.ceil((last + 1) / GROUP + 0.5) * GROUP);
  return near.filter((row) => row.entry.hasData).map((row) => row.entry.id);
}

export function useContent(source: Source, window: Window, ids: number[], search: string, wantsArrows: boolean): Loaded<Content> {
  async function load(signal: AbortSignal): Promise<Content> {
    const [rows, annotations, arrows] = await Promise.all([
      source.states(window, ids, search, false, signal),
      source.annotations(window, ids, signal),
      wantsArrows ? source.arrows({ ...window, nbTimes: MAX_ARROWS }, signal) : [],
    ]);
    return { source, window, annotations, arrows, states: new Map(rows.map((row) => [row.entryId, row.states])) };
  }
  const loaded = useFollow(ids.length && window.nbTimes ? load : undefined, [source, windowKey(window), ids.join(), search, wantsArrows]);
  return loaded.data && loaded.data.source !== source ? { busy: loaded.busy } : loaded;
}
