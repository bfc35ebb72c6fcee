// What a trace opens on, when its link does not say.
import type { Output, Range, Series } from "../api/types";
import { length, timeAt } from "../lib/range";
import { findKnown, isKnown, type Kind } from "./outputs";
import type { Session } from "./session";

/** A lower window has no room for the CPUs beside Android's frames and log. */
const ROOMY_HEIGHT = 860;
const HISTOGRAM_BARS = 400;
const LEAST_EVENTS_TO_ZOOM = 1000;
const STRAY_SHARE = 0.002;

function viewsFor(outputs: Output[], hasTimes: boolean): string[] {
  const has = (kind: Kind) => !!findKnown(outputs, kind);
  const all = (...kinds: Kind[]) => kinds.flatMap((kind) => outputs.filter((output) => isKnown(output, kind))).map(({ id }) => id);
  if (!hasTimes) return [];
  // A flame chart with no calls has only counters, instants or samples.
  const main = (has("callStatistics") ? ["flameChart"] as Kind[] : ["threads", "flameChart", "binder"] as Kind[]).filter(has).slice(0, 1);
  const isCrowded = has("frames") && has("logs") && innerHeight < ROOMY_HEIGHT;
  const wanted = [...(isCrowded ? [] : all("cpus")), ...all("gpus", "frames", ...main, "waterfall")].filter((id) => !id.endsWith(":tracewell.spans"));
  return wanted.length || has("flameGraph") ? wanted : all("histogram");
}

/** Whether the trace is a profile: samples, and neither calls nor a scheduler's events. */
export const isProfile = (outputs: Output[]): boolean =>
  !!findKnown(outputs, "flameGraph") && !findKnown(outputs, "callStatistics") && !findKnown(outputs, "threads");

function tabFor(outputs: Output[], hasTimes: boolean): string | undefined {
  const has = (kind: Kind) => !!findKnown(outputs, kind);
  if (has("waterfall")) return "requests";
  if (isProfile(outputs)) return "flame";
  if (has("logs")) return "logs";
  return hasTimes && (has("flameChart") || has("threads") || has("frames")) ? undefined : "events";
}

export function openDefaults(session: Session): void {
  const outputs = session.outputs.value;
  session.views.value = viewsFor(outputs, session.hasTimes);
  session.tab.value = tabFor(outputs, session.hasTimes);
  session.settings.replace(isProfile(outputs) ? session.views.value.map((id) => [id, "folded", "1"]) : []);
}

export async function loadHistogram(session: Session, signal: AbortSignal): Promise<Series[]> {
  const output = findKnown(session.outputs.peek(), "histogram");
  if (!output) return [];
  const api = session.api.output(output);
  const requested_items = (await api.tree({}, signal)).entries.map((entry) => entry.id);
  return (await api.series({ requested_items, requested_timerange: { ...session.viewport.bounds, nbTimes: HISTOGRAM_BARS } }, signal)).series;
}

/** The events in each bar. A point counts the time before it, so the first has only the very first instant. */
export function barsOf(all: Series[], areLost: boolean): number[] {
  const sums: number[] = [];
  for (const series of all.filter((each) => each.seriesName.endsWith("/Lost") === areLost)) {
    series.yValues.forEach((value, i) => (sums[Math.max(0, i - 1)] = (sums[Math.max(0, i - 1)] ?? 0) + value));
  }
  return sums;
}

/** A few old events, as in a ring buffer, can leave most of the axis empty. */
async function busyRange(session: Session, signal: AbortSignal): Promise<Range | undefined> {
  const { viewport: { bounds }, experiment: { nbEvents } } = session;
  if (nbEvents < LEAST_EVENTS_TO_ZOOM) return undefined;
  const bars = barsOf(await loadHistogram(session, signal), false);
  const strays = STRAY_SHARE * bars.reduce((sum, bar) => sum + bar, 0);
  const emptyShare = (from: number[]) => {
    let sum = 0;
    return from.findIndex((bar) => (sum += bar) > strays) / bars.length;
  };
  const busy = bars.length ? { start: timeAt(bounds, emptyShare(bars)), end: timeAt(bounds, 1 - emptyShare([...bars].reverse())) } : bounds;
  return 2n * length(busy) < length(bounds) ? busy : undefined;
}

/** Zooms to the most unusual request, or else to where the events are. */
export async function openOnActivity(session: Session, signal: AbortSignal): Promise<void> {
  const hasSpans = findKnown(session.outputs.peek(), "waterfall");
  const span = hasSpans && (await session.api.slowCalls({}, signal)).calls.find(({ trace_id }) => trace_id);
  const entries = hasSpans && span ? (await session.api.output(hasSpans).tree({ trace_id: span.trace_id }, signal)).entries : [];
  const request = entries.find(({ hasData, metadata }) => !hasData && metadata?.trace_id) as Range | undefined;
  const range = request ?? (await busyRange(session, signal));
  session.request.value = span?.trace_id ?? "";
  if (range) session.viewport.frame(range);
}
