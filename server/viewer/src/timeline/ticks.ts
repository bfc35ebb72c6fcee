import type { Range } from "../api/types";
import { floorTo, fractionOf, length } from "../lib/range";

const LEAST_SPACING = 110;

/** Round times in the range, far enough apart for a label each. */
export function ticks(range: Range, width: number): { step: bigint; marks: { time: bigint; x: number }[] } {
  const least = (Number(length(range)) * LEAST_SPACING) / Math.max(width, LEAST_SPACING);
  const power = 10n ** BigInt(Math.max(0, Math.floor(Math.log10(least))));
  const step = power * ([1n, 2n, 5n].find((factor) => Number(factor * power) >= least) ?? 10n);
  const marks = [];
  for (let time = floorTo(range.start + step - 1n, step); time <= range.end; time += step) {
    marks.push({ time, x: Math.round(fractionOf(range, time) * width) });
  }
  return { step, marks };
}
