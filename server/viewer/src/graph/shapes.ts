// A row's states as shapes. They are worked out once for each answer, and painted in every frame.
import type { Range, State } from "../api/types";
import { max, min } from "../lib/range";
import type { Palette } from "../state/theme";
import type { Content } from "./content";
import type { Look, Looks } from "./looks";
import { pixelOf } from "./raster";
import type { Row } from "./rows";
import { isDimmed, type Matcher } from "./source";

const DIMMED_OPACITY = 0.15;

export interface Shape {
  /** Nanoseconds from the start of the content's window. */
  start: number;
  end: number;
  /** From the row's top. */
  top: number;
  height: number;
  look: Look;
  opacity: number;
  pixel: number;
  label?: string;
  caption?: string;
}

export interface Shapes {
  holes: Shape[];
  states: Shape[];
}

const known = new WeakMap<State[], Shapes & { looks: Looks; matcher?: Matcher }>();

function holesBetween(states: State[], { entry }: Row, window: Range): Range[] {
  const holes = [];
  const end = min(window.end, entry.end ?? window.end);
  let covered = max(window.start, entry.start ?? window.start);
  for (const state of states) {
    if (state.start > covered) holes.push({ start: covered, end: state.start });
    covered = max(covered, state.end);
  }
  return end > covered ? [...holes, { start: covered, end }] : holes;
}

export function shapesOf(row: Row, content: Content, looks: Looks, colors: Palette, matcher: Matcher | undefined): Shapes | undefined {
  const states = content.states.get(row.entry.id);
  const old = states && known.get(states);
  if (!states || (old?.looks === looks && old.matcher === matcher)) return old;

  const room = row.height - 2;
  function shape(range: Range, look: Look, isDim: boolean, isValue = false, label?: string, caption?: string): Shape {
    const height = Math.max(1, Math.round(room * look.height));
    const opacity = isDim ? DIMMED_OPACITY : look.opacity;
    return {
      start: Number(range.start - content.window.start), end: Number(range.end - content.window.start),
      top: 1 + Math.round((room - height) / (isValue ? 1 : 2)), height, look, opacity, pixel: pixelOf(look.fill, opacity), label, caption,
    };
  }

  const hole = { fill: colors.dense, ink: colors.text, height: 0.75, opacity: 1 };
  const holes = content.source.leavesHoles && row.entry.hasData ? holesBetween(states, row, content.window) : [];
  const shapes: Shapes = { holes: holes.map((range) => shape(range, hole, content.isFiltered || !!matcher)), states: [] };
  for (const state of states) {
    const { style, label, hue, caption } = state;
    // A height of its own is a value, as in a counter, and stands on the row's floor.
    if (style) shapes.states.push(shape(state, looks(style, label, hue), isDimmed(state, matcher), style.values.height !== undefined, caption ? undefined : label, caption));
  }
  known.set(states, { ...shapes, looks, matcher });
  return shapes;
}
