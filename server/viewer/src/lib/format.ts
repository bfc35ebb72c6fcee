// Times and quantities as text.
import type { Measure } from "../api/types";

export const SECOND = 1_000_000_000n;
export const DAY = 86_400n * SECOND;
const UNITS = [["s", 1e9], ["ms", 1e6], ["µs", 1e3], ["ns", 1]] as const;
const LONG_UNITS = [["years", 365.25 * 86_400e9], ["days", 86_400e9], ["h", 3600e9], ["min", 60e9]] as const;
/** Below twice a long unit, or this, the next smaller reads better. */
const LONGEST_IN_SECONDS = 1000e9;
const YEAR_2000 = 946_684_800n * SECOND;

/** By their number of decimals. They are slow to make. */
const formats: Intl.NumberFormat[] = [];

export const formatNumber = (value: number | bigint, digits = 3): string =>
  (formats[digits] ??= new Intl.NumberFormat("en-US", { maximumFractionDigits: digits })).format(value);

export const formatPercent = (fraction: number): string =>
  fraction > 0 && fraction < 0.001 ? "<0.1%" : `${formatNumber(100 * fraction, 1)}%`;

export const plural = (count: number, noun: string): string => `${formatNumber(count)} ${noun}${count === 1 ? "" : "s"}`;

export function formatDuration(duration: bigint | number, digits = 3): string {
  const ns = Number(duration);
  const long = Math.abs(ns) >= LONGEST_IN_SECONDS ? LONG_UNITS.find(([, each]) => Math.abs(ns) >= 2 * each) : undefined;
  const [unit, size] = long ?? UNITS.find(([, each]) => Math.abs(ns) >= each) ?? UNITS[3];
  return ns ? `${formatNumber(ns / size, digits)} ${unit}` : "0";
}

export const formatExact = (duration: bigint): string => `${formatNumber(duration)} ns`;

/** Rounded, and then to the nanosecond if that says more. */
export const formatInFull = (duration: bigint): string =>
  formatDuration(duration) + (duration >= 1000n ? `\n${formatExact(duration)}` : "");

export const dateOf = (time: bigint): Date => new Date(Number(time / 1_000_000n));

/** Undefined on a clock that starts at boot. */
export const formatDate = (time: bigint): string | undefined => (time >= YEAR_2000 ? `${dateOf(time).toISOString().slice(0, 10)} UTC` : undefined);

/** Seconds on a clock that starts at boot, and otherwise the time of day in UTC, down to `step`. */
export function formatTime(time: bigint, step = 1n): string {
  if (time < 0n) return `-${formatTime(-time, step)}`;
  const decimals = Math.max(0, 10 - String(step).length);
  const digits = String(time % SECOND).padStart(9, "0").slice(0, decimals);
  const fraction = digits && `.${digits.replace(/(\d{3})(?=\d)/g, "$1 ")}`;
  if (time < DAY) return `${time / SECOND}${fraction} s`;
  return new Date(Number((time % DAY) / SECOND) * 1000).toISOString().slice(11, 19) + fraction;
}

export function formatBytes(bytes: number, digits = 1): string {
  const power = Math.min(4, Math.floor(Math.log10(Math.max(1, Math.abs(bytes))) / 3));
  return `${formatNumber(bytes / 1000 ** power, digits)} ${["B", "kB", "MB", "GB", "TB"][power]}`;
}

/** Instrumented calls, and so also any axis of time. */
export const CALLS: Measure = { name: "calls", unit: "ns" };

/** Such as `3 ms`, `1.5 MB` or `1,200 cycles`. */
export function formatWeight(weight: bigint, { name, unit }: Measure, digits = 3): string {
  if (unit === "ns") return formatDuration(weight, digits);
  return unit === "bytes" ? formatBytes(Number(weight), digits) : `${formatNumber(weight)} ${name}`;
}

/** The value of a cell such as `1,024`, `3.5 ms` or `12 %`; NaN if it has none. */
export function parseQuantity(text: string): number {
  const [, digits, unit] = /^([-+]?\d[\d,]*(?:\.\d+)?) ?(ns|µs|ms|s|%)?$/.exec(text) ?? [];
  return Number(digits?.replaceAll(",", "")) * (UNITS.find(([name]) => name === unit)?.[1] ?? 1);
}

const DURATION_UNITS: Record<string, bigint> = {
  ns: 1n, us: 1000n, µs: 1000n, μs: 1000n, ms: 1_000_000n, s: SECOND, min: 60n * SECOND, h: 3600n * SECOND,
};

/** Reads `5ms`, `-1.5 s` or bare nanoseconds, exactly: as whole nanoseconds, and the fraction of one that is left. */
export function parseDuration(text: string): { ns: bigint; fraction: number } | undefined {
  const [, sign, whole = "", decimals = "", unit] = /^([-+]?)(\d*)(?:\.(\d*))?([a-zµμ]*)$/.exec(text.replace(/\s|,(?=\d{3})/g, "")) ?? [];
  const size = DURATION_UNITS[unit || "ns"];
  if (typeof size !== "bigint" || !(whole + decimals)) return undefined;
  const [scaled, divisor] = [BigInt(`${sign}${whole}${decimals}`) * size, 10n ** BigInt(decimals.length)];
  return { ns: scaled / divisor, fraction: Number(scaled % divisor) / Number(divisor) };
}

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));
