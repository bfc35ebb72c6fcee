// JSON with exact times. They can exceed 2^53, where JSON.parse would round them.
import { isInteger, parse, stringify } from "lossless-json";

const TIME_KEYS = new Set([
  "start", "end", "time", "duration", "xValues", "total", "self", "baselineTotal",
  "unfinished", "unfinishedSelf", "baselineUnfinished", "running", "runnable", "blocked", "unknown", "ts", "usual",
]);

/** The keys of these are chosen by the trace or the user, and so say nothing of their values. */
const OPAQUE_KEYS = new Set(["metadata", "values", "parameters", "schema", "properties"]);

function parseNumber(text: string): number | bigint {
  const value = Number(text);
  return isInteger(text) && !Number.isSafeInteger(value) ? BigInt(text) : value;
}

function reviveTimes(value: unknown, isTime: boolean): unknown {
  if (typeof value === "number") return isTime ? BigInt(value) : value;
  if (typeof value === "string") return isTime && /^-?\d{16,19}$/.test(value) ? BigInt(value) : value;
  if (typeof value !== "object" || value === null) return value;
  if (Array.isArray(value)) return value.map((item) => reviveTimes(item, isTime));
  const fields = value as Record<string, unknown>;
  for (const key in fields) {
    if (!OPAQUE_KEYS.has(key)) fields[key] = reviveTimes(fields[key], TIME_KEYS.has(key));
  }
  return fields;
}

/** Times become bigints, as do other integers that a number cannot hold. */
export function decode(text: string): unknown {
  // The built-in parser is several times faster, but exact only up to 15 digits. The long numbers
  // that come in bulk, the ends of states, get past it in quotes.
  const quoted = text.replace(/("(?:start|end)":)(-?\d{16,19})(?=[,}])/g, '$1"$2"');
  const mayRound = /[:,[\s]-?\d{16}/.test(quoted);
  const options = { parseNumber, onDuplicateKey: ({ newValue }: { newValue: unknown }) => newValue };
  return reviveTimes(mayRound ? parse(text, null, options) : JSON.parse(quoted), false);
}

export function encode(value: unknown): string {
  return stringify(value) ?? "null";
}
