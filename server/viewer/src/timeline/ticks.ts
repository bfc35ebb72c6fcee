import type { Range } from "../api/types";
import { DAY, SECOND, dateOf, formatDuration, formatTime } from "../lib/format";
import { floorTo, fractionOf, length } from "../lib/range";

const LEAST_SPACING = 110;
const MONTH = 30n * DAY;
/** A clock below this counts from boot, and its days are no dates. */
const LONGEST_UPTIME = 3650n * DAY;

/** From a minute up, the clock's round steps are not powers of ten. */
const CLOCK_STEPS = [
  ...[1, 2, 5, 10, 15, 30, 60, 120, 180, 360, 720].map((minutes) => BigInt(60 * minutes) * SECOND),
  ...[1n, 2n, 7n, 14n].map((days) => days * DAY),
  ...[1n, 3n, 6n, 12n, 24n, 60n, 120n, 240n, 600n, 1200n, 2400n, 12000n].map((months) => months * MONTH),
];

function decimalStep(least: number): bigint {
  const power = 10n ** BigInt(Math.max(0, Math.floor(Math.log10(least))));
  return power * ([1n, 2n, 5n].find((factor) => Number(factor * power) >= least) ?? 10n);
}

function monthsIn(range: Range, step: number): bigint[] {
  const [first, last] = [range.start, range.end].map((time) => 12 * dateOf(time).getUTCFullYear() + dateOf(time).getUTCMonth()) as [number, number];
  const months = Array.from({ length: Math.floor((last - first) / step) + 1 }, (_, i) => (Math.ceil(first / step) + i) * step);
  return months.map((month) => BigInt(Date.UTC(Math.floor(month / 12), month % 12)) * 1_000_000n).filter((time) => range.start <= time && time <= range.end);
}

/** Round values in the range, far enough apart for a label each. */
export function ticks(range: Range, width: number, isTime: boolean): { step: bigint; marks: { time: bigint; x: number }[] } {
  const least = (Number(length(range)) * LEAST_SPACING) / Math.max(width, LEAST_SPACING);
  const isOnClock = isTime && least > 20e9 && range.end >= DAY;
  const step = (isOnClock && CLOCK_STEPS.find((each) => Number(each) >= least)) || decimalStep(least);
  const areMonths = isOnClock && step >= MONTH && range.end >= LONGEST_UPTIME;
  const times = areMonths ? monthsIn(range, Number(step / MONTH)) : [];
  for (let time = floorTo(range.start + step - 1n, step); !areMonths && time <= range.end; time += step) times.push(time);
  return { step, marks: times.map((time) => ({ time, x: Math.round(fractionOf(range, time) * width) })) };
}

/** Where the range passes a midnight or more, the day is part of the label. */
export function formatTick(time: bigint, step: bigint, range: Range): string {
  if (range.start >= 0n && range.end < SECOND) return formatDuration(time, 6);
  if (step < 60n * SECOND || range.end < DAY || floorTo(range.start, DAY) === floorTo(range.end, DAY)) return formatTime(time, step);
  const date = dateOf(time).toISOString();
  const clock = step < DAY ? ` ${date.slice(11, 16)}` : "";
  if (range.end < LONGEST_UPTIME) return `day ${floorTo(time, DAY) / DAY}${clock}`;
  return date.slice(clock ? 5 : 0, step >= 12n * MONTH ? 4 : step >= MONTH ? 7 : 10) + clock;
}
