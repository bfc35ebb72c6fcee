import { signal } from "@preact/signals";
import type { Measure, Range } from "../api/types";
import { CALLS } from "../lib/format";
import { contains, length, max, min, scale, timeAt } from "../lib/range";

const SHORTEST_NS = 10n;
const MARGIN = 0.08;
/** Less than this part of the view is too narrow to see. */
const LEAST_VISIBLE = 0.005;

/** The style sheets' default for --names is the same. */
export const NAMES_WIDTH = 220;

/** The part of an axis that is in view, and the part that is selected. */
export class Viewport {
  readonly bounds: Range;
  readonly range;
  /** Of the rows' names, in pixels. */
  readonly namesWidth = signal(NAMES_WIDTH);
  readonly selection = signal<Range | undefined>(undefined);

  /** A flame graph's axis is not time, but summed weight from 0. */
  constructor(bounds: Range, readonly isTime: boolean, readonly measure: Measure = CALLS) {
    this.bounds = { start: bounds.start, end: max(bounds.end, bounds.start + SHORTEST_NS) };
    this.range = signal(this.bounds);
  }

  /** Moves the range as little as it takes to fit the bounds. */
  show(wanted: Range): void {
    const span = min(max(length(wanted), SHORTEST_NS), length(this.bounds));
    const start = max(this.bounds.start, min(wanted.start, this.bounds.end - span));
    this.range.value = { start, end: start + span };
  }

  /** Shows a range with some room around it, or else centres on an instant. */
  frame(range: Range): void {
    const margin = length(range) ? scale(length(range), MARGIN) : length(this.range.value) / 2n;
    this.show({ start: range.start - margin, end: range.end + margin });
  }

  /** Pans, if no part of the range is in view. */
  bringIntoView(range: Range): void {
    const { start, end } = this.range.value;
    if (range.end < start || range.start > end) this.frame({ start: range.start, end: range.start });
  }

  /** Zooms and pans only as far as it takes to see the range. */
  approach(range: Range): void {
    const now = this.range.value;
    const own = length(range);
    if (own && own < scale(length(now), LEAST_VISIBLE)) this.frame({ start: range.start - 4n * own, end: range.end + 4n * own });
    else if (own > length(now)) this.frame(range);
    else if (!contains(now, range)) this.show({ start: range.start - (length(now) - own) / 2n, end: range.end + (length(now) - own) / 2n });
  }

  /** Above 1, the factor zooms out. The time at `fraction` of the width stays where it is. */
  zoom(factor: number, fraction: number): void {
    const old = length(this.range.value);
    const span = factor > 1 ? max(scale(old, factor), old + 1n) : max(scale(old, factor), SHORTEST_NS);
    const start = timeAt(this.range.value, fraction) - scale(span, fraction);
    this.show({ start, end: start + span });
  }

  pan(widths: number): void {
    const { start, end } = this.range.value;
    const shift = scale(end - start, widths) || BigInt(Math.sign(widths));
    this.show({ start: start + shift, end: end + shift });
  }
}
