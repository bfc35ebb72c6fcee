// The search of a time graph: its count, and the way from match to match.
import { useMemo, useState } from "preact/hooks";
import type { Match } from "../api/answers";
import { formatNumber } from "../lib/format";
import { rest, useAction, useLoad } from "../lib/load";
import { useSession } from "../state/session";
import { useFlag, useSetting } from "../state/view";
import type { Viewport } from "../state/viewport";
import { stateAt } from "./find";
import type { Model } from "./model";
import type { Picking } from "./picking";
import { matcherOf, type Found, type Query, type Source } from "./source";

const PAGE = 1000;
const LARGEST_PAGE = 100_000;

interface Position {
  found: Found;
  index: number;
  /** The search that it belongs to. */
  key: unknown;
}

const matchAt = ({ matches, lowIndex }: Found, index: number): Match | undefined => matches[index - lowIndex];

/** It covers the rows that pass the user's filter, also those that are folded or off the path. */
export function useSearch(source: Source, viewport: Viewport, { nodes, named }: Model, picking: Picking) {
  const session = useSession();
  const [text, setText] = useSetting("search");
  const [chosen, setSyntax] = useSetting("syntax");
  const [isCaseSensitive, setCaseSensitive] = useFlag("case");
  const syntax = chosen === "regex" || (chosen === "filter" && source.leavesHoles) ? chosen : "text";
  const query = useMemo((): Query => ({ text, syntax, isCaseSensitive }), [text, syntax, isCaseSensitive]);
  const ids = useMemo(() => (text ? [...(named ?? nodes.values())].map(({ entry }) => entry.id) : []), [nodes, named, !text]);
  const key = useMemo(() => ({}), [source, query, ids]);

  const counted = useLoad(ids.length ? async (signal) => {
    await rest(signal);
    const from = viewport.range.peek().start;
    return { from, ...(await source.search(query, ids, { from, isBackward: false, most: PAGE }, signal)) };
  } : undefined, [key]);
  const [last, setPosition] = useState<Position>();
  const position = last?.key === key ? last : undefined;
  const action = useAction();

  // A pattern is not run here until the server has found that it ends.
  const isSafe = syntax === "text" || (syntax === "regex" && !!counted.data);
  const matcher = useMemo(() => {
    try {
      return text && isSafe ? matcherOf(query) : undefined;
    } catch {
      return undefined; // Only the server knows this syntax.
    }
  }, [query, isSafe]);

  async function first(isBackward: boolean): Promise<Position> {
    const from = viewport.range.peek()[isBackward ? "end" : "start"];
    let found: Found = !isBackward && counted.data?.from === from ? counted.data : await source.search(query, ids, { from, isBackward, most: PAGE });
    if (found.count && !found.matches.length) found = await source.search(query, ids, { isBackward, most: PAGE });
    return { found, key, index: found.lowIndex + (isBackward ? found.matches.length - 1 : 0) };
  }

  async function next(now: Position, step: number): Promise<Position> {
    const index = (now.index + step + now.found.count) % now.found.count;
    const from = index === now.index + step ? matchAt(now.found, now.index)?.start : undefined;
    let { found } = now;
    // More than a page of them may start together.
    for (let most = PAGE; !matchAt(found, index); most *= 10) {
      if (most > LARGEST_PAGE) throw new Error(`Over ${formatNumber(LARGEST_PAGE)} matches start together: filter the rows`);
      found = await source.search(query, ids, { from, isBackward: step < 0, most });
    }
    return { found, key, index };
  }

  const go = (step: 1 | -1) => text && action.run(async () => {
    const reached = await (position?.found.count ? next(position, step) : first(step < 0));
    const match = matchAt(reached.found, reached.index);
    setPosition(reached);
    if (!match) return;
    const { entryId, start, end, name } = match;
    const stateOf = async () => (start === end ? { start, end, label: name } : stateAt(source, entryId, start));
    const element = match.elementType === "STATE" ? await stateOf() : { entryId, time: start, duration: end - start, label: name };
    if (!position && viewport.isTime) session.leave();
    if (element) picking.approach(entryId, element);
  });

  return {
    query, setText, setSyntax, setCaseSensitive, go, matcher,
    filter: syntax === "filter" && counted.data ? text : "",
    found: position?.found ?? counted.data, index: position?.index,
    error: counted.error ?? (counted.data && action.error), busy: counted.busy || action.busy,
  };
}

export type Search = ReturnType<typeof useSearch>;
