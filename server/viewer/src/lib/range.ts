// Arithmetic on times. Only differences become numbers, so no time is ever rounded.
import type { Range } from "../api/types";

export const min = (a: bigint, b: bigint): bigint => (a < b ? a : b);
export const max = (a: bigint, b: bigint): bigint => (a > b ? a : b);
export const compare = (a: bigint, b: bigint): number => Number(a - b);

export const length = (range: Range): bigint => range.end - range.start;
export const between = (a: bigint, b: bigint): Range => ({ start: min(a, b), end: max(a, b) });
export const contains = (outer: Range, inner: Range): boolean => outer.start <= inner.start && inner.end <= outer.end;

/** Without the other fields of a state or a step. */
export const rangeOf = ({ start, end }: Range): Range => ({ start, end });

export const scale = (duration: bigint, factor: number): bigint => BigInt(Math.round(Number(duration) * factor));
export const timeAt = (range: Range, fraction: number): bigint => range.start + scale(length(range), fraction);
export const fractionOf = (range: Range, time: bigint): number => Number(time - range.start) / Number(length(range));

/** Rounds down, also below zero. */
export const floorTo = (time: bigint, unit: bigint): bigint => time - (((time % unit) + unit) % unit);

export const rangeText = (range: Range): string => `${range.start}:${range.end}`;

/** Reads `1:2`, or the protocol's `[1,2]`. */
export function parseRange(text: string | null | undefined): Range | undefined {
  const [, start, end] = /^\[?(-?\d{1,19})[:,](-?\d{1,19})\]?$/.exec(text ?? "") ?? [];
  return start && end ? between(BigInt(start), BigInt(end)) : undefined;
}

/** The index of the first item that passes `test`, where all that fail it come first. */
export function bisect<T>(items: readonly T[], test: (item: T) => boolean): number {
  let [low, high] = [0, items.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (test(items[middle] as T)) high = middle;
    else low = middle + 1;
  }
  return low;
}

export const clamp = (value: number, low: number, high: number): number => Math.max(low, Math.min(high, value));
