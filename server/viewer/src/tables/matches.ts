// The lines of a table that match its search. They are counted as the server goes through them.
import { useEffect, useState } from "preact/hooks";
import type { OutputApi } from "../api/experiment";
import { messageOf } from "../lib/format";
import { rest, retries } from "../lib/load";

/** Further matches are only counted. */
export const MAX_LISTED = 1_000_000;
const MAX_PER_ANSWER = 100_000;

export interface LineMatches {
  count: number;
  indexes: number[];
  /** The line that the search has reached, until it is over. */
  reached?: number;
  error?: string;
}

/** Undefined if there are no expressions. */
export function useMatches(api: OutputApi, expressions: Record<string, string>): LineMatches | undefined {
  const key = Object.keys(expressions).length ? JSON.stringify(expressions) : "";
  const [state, setState] = useState<LineMatches & { key: string }>();
  useEffect(() => {
    const control = new AbortController();
    const { signal } = control;
    async function search() {
      await rest(signal);
      for (let found: LineMatches = { count: 0, indexes: [], reached: 0 }; found.reached !== undefined;) {
        const max_indexes = Math.min(MAX_PER_ANSWER, MAX_LISTED - found.indexes.length);
        const more = await api.matches({ table_search_expressions: expressions, requested_table_index: found.reached, max_indexes }, signal);
        found = { count: found.count + more.count, indexes: found.indexes.concat(more.indexes), reached: more.nextIndex };
        setState({ ...found, key });
      }
    }
    if (key) search().catch((error) => signal.aborted || setState({ count: 0, indexes: [], error: messageOf(error), key }));
    return () => control.abort();
  }, [key, retries.value]);
  return !key ? undefined : state?.key === key ? state : { count: 0, indexes: [], reached: 0 };
}
