// Choosing a state or a row of a time graph, from within it or from elsewhere on the page.
import { useEffect, useState } from "preact/hooks";
import type { Range, State } from "../api/types";
import { rangeOf } from "../lib/range";
import { ancestorsOf, metadataOf, type Node } from "../lib/tree";
import type { Target } from "../state/places";
import { useSession, type Picked } from "../state/session";
import type { Viewport } from "../state/viewport";
import { stateAt } from "./find";
import type { Model } from "./model";
import { isInTrace, nameOf, nodesOfThreads, traceOf } from "./rows";
import type { Source } from "./source";

function findTarget(target: Target, source: Source, nodes: Model["nodes"]): { node?: Node; isExact: boolean } {
  if (target.view) return { node: target.view === source.id ? nodes.get(target.entry ?? -1) : undefined, isExact: true };
  const rows = [...nodes.values()].filter(({ entry }) => entry.hasData);
  if (target.span) {
    return { node: rows.find(({ entry }) => metadataOf(entry, "span_id") === target.span && metadataOf(entry, "trace_id") === target.trace_id), isExact: true };
  }
  const ofThread = nodesOfThreads(rows, [target]);
  if (!ofThread.length) {
    const ofTrace = rows.filter((node) => isInTrace(node, target.trace));
    return { node: ofTrace.length < rows.length ? ofTrace[0] : undefined, isExact: false };
  }
  const exact = ofThread.find(({ entry }) => target.depth !== undefined && metadataOf(entry, "DEPTH") === String(target.depth));
  return { node: exact ?? ofThread[0], isExact: !!exact };
}

export function usePicking(source: Source, viewport: Viewport, { nodes, rowsById, folding, looks }: Model) {
  const session = useSession();
  /** The row that keys act on. Each new object scrolls it into view. */
  const [cursor, setCursor] = useState<{ id: number }>();

  function describe(node: Node, state?: State): Picked {
    const { entry } = node;
    return {
      view: source.id, isTime: viewport.isTime, measure: viewport.measure, entry, state, rowName: nameOf(node),
      trace: traceOf(node, session.experiment.traces),
      title: state?.label ?? (state?.style && looks(state.style).name),
      details: state && ((signal) => source.details(entry.id, state, signal)),
    };
  }

  function moveTo(node: Node) {
    if (!rowsById.has(node.entry.id)) folding.setOpen(ancestorsOf(node), true);
    setCursor({ id: node.entry.id });
  }

  /** Selects the state's time, or else `range`. */
  function pick(id: number | undefined, state: State | undefined, range: Range | undefined = state) {
    const node = nodes.get(id ?? -1);
    const picked = node && describe(node, state);
    if (node) moveTo(node);
    if (viewport.isTime) return session.select(range, picked);
    viewport.selection.value = range && rangeOf(range);
    session.picked.value = state && picked;
  }

  const target = viewport.isTime ? session.target.value : undefined;
  useEffect(() => {
    const { node, isExact } = target ? findTarget(target, source, nodes) : { node: undefined, isExact: false };
    if (!target || !node) return;
    const control = new AbortController();
    moveTo(node);
    if (isExact) {
      const state = target.at === undefined ? Promise.resolve(undefined) : stateAt(source, node.entry.id, target.at, control.signal);
      // If this fails, so do the rows, and they say why.
      state.then((found) => control.signal.aborted || (session.picked.value = describe(node, found)), () => undefined);
    }
    return () => control.abort();
  }, [target, nodes]);

  return { cursor, setCursor, pick, picked: session.picked.value?.view === source.id ? session.picked.value : undefined };
}

export type Picking = ReturnType<typeof usePicking>;
