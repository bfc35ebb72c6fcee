import type { Arrow, Entry, State, Window } from "../api/types";
import { DIMMED, type Source, type Styles } from "./source";

export interface HeldState extends State {
  details: Record<string, string>;
}

/** States are in order. */
export interface HeldRow {
  entry: Entry;
  states: HeldState[];
}

const touches = (window: Window) => (item: Arrow | State) => item.start <= window.end && item.end >= window.start;

/** A source for rows that the page has laid out itself. Its search is for plain text, in any case. */
export function heldSource(id: string, rows: HeldRow[], styles: Styles, arrows: Arrow[] = []): Source {
  const byId = new Map(rows.map((row) => [row.entry.id, row.states]));
  return {
    id,
    leavesHoles: false,
    load: () => Promise.resolve({ tree: { headers: [], entries: rows.map((row) => row.entry) }, styles }),

    states(window, ids, search) {
      const tag = (state: State) => ((state.label ?? "").toLowerCase().includes(search.toLowerCase()) ? state : { ...state, tags: DIMMED });
      return Promise.resolve(ids.map((entryId) => ({ entryId, states: (byId.get(entryId) ?? []).filter(touches(window)).map(tag) })));
    },

    arrows: (window) => Promise.resolve(arrows.filter(touches(window))),
    annotations: () => Promise.resolve([]),
    details: (_, at) => Promise.resolve((at as HeldState).details),
  };
}
