// The few outputs that the viewer knows by id. All others it shows by their type alone.
import type { Output } from "../api/types";

const KNOWN = {
  flameChart: /profiling\.core\.flamechart:/,
  flameGraph: /profiling\.core\.flamegraph:/,
  threads: /\.ThreadStatusDataProvider$/,
  wakeups: /^tracewell\.kernel\.wakeups$/,
  cpus: /\.ResourcesStatusDataProvider$/,
  waterfall: /\.spanlife\.dataprovider$/,
  gpus: /^tracewell\.gpu\.activity$/,
  gpuTime: /^tracewell\.gpu\.time$/,
  binder: /^tracewell\.binder$/,
  counters: /\.CounterDataProvider$/,
  histogram: /\.HistogramDataProvider$/,
  events: /\.TmfEventTableDataProvider$/,
  eventCounts: /^tracewell\.events\.counts$/,
  callStatistics: /\.SegmentStoreStatisticsDataProvider:(?!tracewell\.binder$|.*\.os\.linux\.(latency|core\.swslatency))/,
  binderStatistics: /\.SegmentStoreStatisticsDataProvider:tracewell\.binder$/,
  spanStatistics: /\.SegmentStoreStatisticsDataProvider:tracewell\.spans$/,
  syscallStatistics: /\.SegmentStoreStatisticsDataProvider:.*\.syscall$/,
  scripts: /^tracewell\.scripts$/,
};

export const isKnown = (output: Output, kind: keyof typeof KNOWN): boolean => !output.parentId && KNOWN[kind].test(output.id);

export const findKnown = (outputs: Output[], kind: keyof typeof KNOWN): Output | undefined =>
  outputs.find((output) => isKnown(output, kind));

/** These share the time axis; the rest are tabs below it. */
export const isOnTimeline = (output: Output): boolean => output.type === "TIME_GRAPH" || output.type === "TREE_TIME_XY";

/** Names are often `Analysis - View`. */
export function splitName(output: Output): { group?: string; name: string } {
  const [, group, name] = (!output.parentId && /^(.+?) - (.+)$/.exec(output.name)) || [];
  return { group, name: name ?? output.name };
}

/** What a trace opens with: the CPUs and GPUs, above the calls or else the threads, above the requests. Failing those, a chart. */
export function defaultViews(outputs: Output[]): string[] {
  const charts = outputs.filter((output) => isKnown(output, "flameChart"));
  const main = charts.length ? charts : [findKnown(outputs, "threads") ?? findKnown(outputs, "binder")];
  const wanted = [main[0] && findKnown(outputs, "cpus"), findKnown(outputs, "gpus"), ...main, findKnown(outputs, "waterfall")].filter((output) => !!output);
  const fallback = findKnown(outputs, "counters") ?? findKnown(outputs, "histogram");
  return (wanted.length || !fallback ? wanted : [fallback]).map(({ id }) => id);
}

/** The open tab that a trace starts with, if its timeline has little to show. */
export function defaultTab(outputs: Output[]): string | undefined {
  if (findKnown(outputs, "callStatistics") ?? findKnown(outputs, "threads")) return undefined;
  if (findKnown(outputs, "flameGraph")) return "flame";
  return findKnown(outputs, "flameChart") ? undefined : "events";
}
