// Choosing a state, an instant or a row of a time graph, from within it or from elsewhere on the page.
import { batch } from "@preact/signals";
import { useEffect, useLayoutEffect, useState } from "preact/hooks";
import type { Annotation, Range, State } from "../api/types";
import { length, rangeOf } from "../lib/range";
import { ancestorsOf, metadataOf, type Node } from "../lib/tree";
import type { Target } from "../state/places";
import { useSession, type Picked } from "../state/session";
import { useSetting } from "../state/view";
import type { Viewport } from "../state/viewport";
import { statesAt } from "./find";
import type { Model } from "./model";
import { relativesOf } from "./relatives";
import { isInTrace, nameOf, nodesOfThreads, traceOf } from "./rows";
import type { Source } from "./source";

type Element = State | Annotation;

/** The rows where a target may be. If `isExact`, it names a state or an instant in one of them. */
function rowsOf(target: Target, source: Source, nodes: Model["nodes"]): { rows: Node[]; isExact: boolean } {
  if (target.view) return { rows: [nodes.get(target.entry ?? -1) ?? []].flat().filter(() => target.view === source.id), isExact: true };
  const all = [...nodes.values()].filter(({ entry }) => entry.hasData);
  if (target.span) {
    return { rows: all.filter(({ entry }) => metadataOf(entry, "span_id") === target.span && metadataOf(entry, "trace_id") === target.trace_id), isExact: true };
  }
  const ofThread = nodesOfThreads(all, [target]);
  if (!ofThread.length) {
    const ofTrace = all.filter((node) => isInTrace(node, target));
    return { rows: ofTrace.length < all.length ? ofTrace.slice(0, 1) : [], isExact: false };
  }
  const atDepth = ofThread.filter(({ entry }) => target.depth !== undefined && metadataOf(entry, "DEPTH") === String(target.depth));
  return atDepth.length ? { rows: atDepth, isExact: true } : { rows: ofThread, isExact: false };
}

async function elementOf(target: Target, source: Source, rows: Node[], isExact: boolean, signal: AbortSignal): Promise<[number, Element] | undefined> {
  const { at, until, name } = target;
  const ids = rows.map(({ entry }) => entry.id);
  if (at === undefined || !(isExact || until !== undefined)) return undefined;
  if (target.isInstant) {
    const instant = (await source.annotations({ start: at, end: at + 1n, nbTimes: 16 }, ids, signal)).find(({ entryId, time }) => entryId === ids[0] && time === at);
    return instant && [instant.entryId, instant];
  }
  const found = (await statesAt(source, ids, at, signal)).filter(([, state]) => isExact || (state.start === at && state.end === until));
  return found.find(([, state]) => state.label === name) ?? found[0];
}

export function usePicking(source: Source, viewport: Viewport, model: Model) {
  const { nodes, rowsById, folding, looks } = model;
  const session = useSession();
  const [top] = useSetting("top");
  /** The row that keys act on. Each new object scrolls it into view, unless it `stays`. */
  const [cursor, setCursor] = useState<{ id: number; stays?: boolean }>();

  function describe(node: Node, element?: Element): Picked {
    const { entry } = node;
    const { measure, isTime } = viewport;
    const [state, instant] = element && "time" in element ? [undefined, element] : [element, undefined];
    // The server finds a state by its time, which a call of no length shares with its neighbours.
    const isFindable = element && !(state && !length(state));
    return {
      view: source.id, isTime, measure, entry, state, instant, rowName: nameOf(node),
      ...traceOf(node, session.experiment.traces),
      title: element?.label ?? (element?.style && looks(element.style).name),
      details: isFindable && instant?.entryId !== -1 ? (signal) => source.details(entry.id, element, signal) : undefined,
      relatives: isFindable && state ? (signal) => relativesOf({ session, source, nodes, node, state, measure, pick: approach }, signal) : undefined,
    };
  }

  /** Undoes whatever hides the row. */
  function moveTo(node: Node) {
    if (!rowsById.has(node.entry.id)) {
      const isNamed = model.named?.has(node);
      if (isNamed === false) model.setFilter("");
      if (!isNamed && model.onPath?.has(node) === false) session.showsOnlyPath.value = false;
      folding.setOpen(ancestorsOf(node), true);
    }
    setCursor({ id: node.entry.id });
  }

  const timesOf = (element: Element): Range => ("time" in element ? { start: element.time, end: element.time + element.duration } : rangeOf(element));

  /** Selects the element's time, or else `range`. */
  function pick(id: number | undefined, element: Element | undefined, range: Range | undefined = element && timesOf(element)) {
    const node = nodes.get(id ?? -1);
    const picked = node && describe(node, element);
    if (node) moveTo(node);
    if (viewport.isTime) return session.select(range, picked);
    viewport.selection.value = range && rangeOf(range);
    session.picked.value = element && picked;
  }

  function approach(id: number, element: Element) {
    pick(id, element);
    viewport.approach(timesOf(element));
  }

  // Going back restores the scroll position, which the cursor must not undo.
  useLayoutEffect(() => setCursor(undefined), [session.restorations.value]);

  const target = viewport.isTime ? session.target.value : undefined;
  useEffect(() => {
    const { rows, isExact } = target ? rowsOf(target, source, nodes) : { rows: [], isExact: false };
    const [first] = rows;
    if (!target || !first) return;
    const control = new AbortController();
    const show = (node: Node) => (target.isRestored && (top || !rowsById.has(node.entry.id)) ? setCursor({ id: node.entry.id, stays: true }) : moveTo(node));
    // The first row of a trace is only a hint, and no reason to show all threads.
    if (target.tid || isExact || rowsById.has(first.entry.id)) show(first);

    function take(found: [number, Element] | undefined) {
      const node = nodes.get(found?.[0] ?? -1) ?? (isExact ? first : undefined);
      // Of several views that have it, the one that names it wins.
      const isTaken = target?.name !== undefined && session.picked.peek()?.title === target.name;
      if (control.signal.aborted || !node || isTaken) return;
      if (node !== first) show(node);
      batch(() => {
        if (found) viewport.selection.value = timesOf(found[1]);
        session.picked.value = { ...describe(node, found?.[1]), step: target?.step };
      });
    }
    // If this fails, so do the rows, and they say why.
    elementOf(target, source, rows, isExact, control.signal).then(take, () => undefined);
    return () => control.abort();
  }, [target, nodes]);

  return { cursor, setCursor, pick, approach, picked: session.picked.value?.view === source.id ? session.picked.value : undefined };
}

export type Picking = ReturnType<typeof usePicking>;
