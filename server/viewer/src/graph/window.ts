import type { Range, Window } from "../api/types";
import { floorTo, length, max, min } from "../lib/range";

/**
 * What to fetch for a range: a little more, on a grid of powers of two, so that small pans and
 * zooms need no request, and have something to show while one runs.
 */
export function windowFor(range: Range, bounds: Range, pixels: number): Window {
  const unit = 1n << BigInt(Math.max(0, length(range).toString(2).length - 3));
  const start = max(bounds.start, floorTo(range.start, unit) - unit);
  const end = min(bounds.end, floorTo(range.start, unit) + floorTo(length(range), unit) + 3n * unit);
  // The range is four to eight units long, which makes this about one sample a pixel.
  return { start, end, nbTimes: Math.ceil(((Number(end - start) / Number(unit)) * Math.ceil(pixels / 64) * 64) / 6) };
}

export const windowKey = ({ start, end, nbTimes }: Window): string => `${start}:${end}:${nbTimes}`;
