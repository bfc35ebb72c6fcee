// The protocol's styles, in colours that suit the theme.
import type { Style } from "../api/types";
import { clamp } from "../lib/range";
import type { Palette } from "../state/theme";
import type { Styles } from "./source";

export interface Look {
  fill: string;
  ink: string;
  /** Of the row's, from 0 to 1. */
  height: number;
  opacity: number;
  /** For the legend, if the style has a meaning. */
  name?: string;
  /** It is inferred. */
  isHatched?: boolean;
}

export type Looks = (style: Style, label?: string, hue?: number) => Look;

/** A thread mostly sleeps, which should not be what catches the eye. */
const THREAD_STATES: Record<string, Style["values"]> = {
  Usermode: { "theme-color": "running" },
  "System call": { "theme-color": "syscall" },
  "Wait for CPU": { "theme-color": "runnable", height: 0.75 },
  "Wait blocked": { "theme-color": "asleep", height: 0.3 },
  Wait: { "theme-color": "asleep", height: 0.3 },
  Idle: { "theme-color": "asleep", height: 0.1 },
};

const MAX_ANCESTORS = 8;
const MAX_LABELS = 50_000;

function channels(color: string): [number, number, number] {
  const digits = color.length === 4 ? color.replace(/\w/g, "$&$&") : color;
  const at = (index: number) => (parseInt(digits.slice(index, index + 2), 16) || 0) / 255;
  return [at(1), at(3), at(5)];
}

const DARK_INK = "#161b24";
const LIGHT_INK = "#f7f8fb";

/** Keeps a colour's hue, at a strength that is easy on the eye. */
function soften(color: string, isDark: boolean): Pick<Look, "fill" | "ink"> {
  const [red, green, blue] = channels(color);
  const hue = Math.round((Math.atan2(Math.sqrt(3) * (green - blue), 2 * red - green - blue) * 180) / Math.PI);
  const isGrey = Math.max(red, green, blue) - Math.min(red, green, blue) < 0.1;
  return { fill: `hsl(${hue} ${isGrey ? 0 : isDark ? 42 : 60}% ${isDark ? 44 : 66}%)`, ink: isDark ? LIGHT_INK : DARK_INK };
}

function paint(values: Style["values"], colors: Palette): Pick<Look, "fill" | "ink"> {
  const exact = values["theme-color"] ? colors.named(String(values["theme-color"])) : values["exact-color"];
  if (!exact) return soften(String(values["background-color"] ?? values.color ?? "#6c93d6"), colors.isDark);
  const [red, green, blue] = channels(String(exact));
  return { fill: String(exact), ink: 0.3 * red + 0.59 * green + 0.11 * blue > 0.55 ? DARK_INK : LIGHT_INK };
}

const lookOfHue = (hue: number, isDark: boolean): Look =>
  ({ fill: `oklch(${isDark ? "0.53 0.1" : "0.79 0.105"} ${hue})`, ink: isDark ? LIGHT_INK : DARK_INK, height: 1, opacity: 1 });

function lookOfLabel(label: string, isDark: boolean): Look {
  let hash = 0x811c9dc5;
  for (let i = 0; i < label.length; i++) hash = Math.imul(hash ^ label.charCodeAt(i), 0x01000193);
  return lookOfHue(Math.floor(((Math.imul(hash ^ (hash >>> 15), 0x2c1b3c6d) >>> 0) / 2 ** 32) * 90) * 4, isDark);
}

function inherited(styles: Styles, style: Style | undefined, depth = 0): Style["values"] {
  const keys = depth < MAX_ANCESTORS ? (style?.parentKey?.split(",") ?? []) : [];
  const parents = keys.map((key) => ({ ...inherited(styles, styles[key], depth + 1), ...(styles[key]?.values["style-group"] && THREAD_STATES[key]) }));
  return Object.assign({}, ...parents, style?.values) as Style["values"];
}

interface Cache<K> {
  get(key: K): Look | undefined;
  set(key: K, look: Look): unknown;
}

function cached<K>(cache: Cache<K>, key: K, make: (key: K) => Look): Look {
  let look = cache.get(key);
  if (!look) cache.set(key, (look = make(key)));
  return look;
}

function hasValues(style: Style): boolean {
  for (const _ in style.values) return true;
  return false;
}

export function makeLooks(styles: Styles, colors: Palette): Looks {
  const byKey = new Map<string | undefined, Look>();
  const byStyle = new WeakMap<Style, Look>();
  const byLabel = new Map<string, Look>();

  function resolve(style: Style): Look {
    const values = inherited(styles, style);
    const isInLegend = values["style-group"] && !style.values["background-color"];
    const name = isInLegend ? String(values["style-name"] ?? style.parentKey) : undefined;
    return { ...paint(values, colors), name, isHatched: !!values.hatched, height: clamp(Number(values.height ?? 1), 0, 1), opacity: Number(values.opacity ?? 1) };
  }
  const resolveKey = (parentKey: string | undefined) => resolve({ parentKey, values: {} });
  const resolveLabel = (label: string) => lookOfLabel(label, colors.isDark);

  return (style, label, hue) => {
    if (hasValues(style)) return cached(byStyle, style, resolve);
    const look = cached(byKey, style.parentKey, resolveKey);
    if (look.name || label === undefined || !/^\d*$/.test(style.parentKey ?? "")) return look;
    // A numbered style only tells labels apart. Going by the label gives a function one colour in all views.
    if (hue !== undefined) return lookOfHue(hue, colors.isDark);
    if (byLabel.size > MAX_LABELS) byLabel.clear();
    return cached(byLabel, label, resolveLabel);
  };
}
