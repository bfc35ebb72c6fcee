// The keys of a time graph's rows.
import type { State } from "../api/types";
import { clamp } from "../lib/range";
import type { Viewport } from "../state/viewport";
import type { Content } from "./content";
import type { Model } from "./model";
import type { Picking } from "./picking";
import { isSpacer } from "./rows";

const ROW_STEPS: Record<string, number> = {
  ArrowUp: -1, ArrowDown: 1, PageUp: -20, PageDown: 20, Home: -Infinity, End: Infinity,
};

/** The state before or after the picked one; without one, the first in view. */
function neighbour(states: State[], from: State | undefined, viewport: Viewport, isForward: boolean): State | undefined {
  if (!from) return states.find((state) => state.style && state.end > (viewport.selection.value ?? viewport.range.value).start);
  return isForward
    ? states.find((state) => state.style && state.start > from.start)
    : states.findLast((state) => state.style && state.start < from.start);
}

/** Returns whether the key was one of them. */
export function handleRowKey({ key, ctrlKey, metaKey }: KeyboardEvent, model: Model, picking: Picking, viewport: Viewport, content: Content | undefined): boolean {
  const row = model.rowsById.get(picking.cursor?.id ?? -1);
  const step = ROW_STEPS[key];
  if (step) {
    const rows = model.rows.filter((each) => !isSpacer(each));
    const next = rows[clamp((row ? rows.indexOf(row) : -1) + step, 0, rows.length - 1)];
    if (next) picking.setCursor({ id: next.entry.id });
    return true;
  }
  if (row?.canFold && (key === "Enter" || key === " ")) {
    model.folding.setOpen([row.node], !model.folding.isOpen(row.node));
    return true;
  }
  if (row && key === "p" && !ctrlKey && !metaKey) {
    model.togglePin(row.isSequel ? (row.node.parent ?? row.node) : row.node);
    return true;
  }
  if (!row || (key !== "ArrowLeft" && key !== "ArrowRight")) return false;
  const from = picking.picked?.entry.id === row.entry.id ? picking.picked.state : undefined;
  const state = neighbour(content?.states.get(row.entry.id) ?? [], from, viewport, key === "ArrowRight");
  if (state) {
    picking.pick(row.entry.id, state);
    viewport.bringIntoView(state);
  } else {
    viewport.pan(key === "ArrowRight" ? 0.5 : -0.5);
  }
  return true;
}
