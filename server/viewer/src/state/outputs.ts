// The few outputs that the viewer knows by id. All others it shows by their type alone.
import type { Output } from "../api/types";

const KNOWN = {
  flameChart: /profiling\.core\.flamechart:/,
  flameGraph: /profiling\.core\.flamegraph:/,
  threads: /\.ThreadStatusDataProvider$/,
  wakeups: /^tracewell\.kernel\.wakeups$/,
  cpus: /\.ResourcesStatusDataProvider$/,
  histogram: /\.HistogramDataProvider$/,
  events: /\.TmfEventTableDataProvider$/,
  eventCounts: /^tracewell\.events\.counts$/,
  callStatistics: /\.SegmentStoreStatisticsDataProvider:(?!.*\.os\.linux\.(latency|core\.swslatency))/,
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

/** What a trace opens with: the CPUs, above the calls or else the threads. */
export function defaultViews(outputs: Output[]): string[] {
  const main = findKnown(outputs, "flameChart") ?? findKnown(outputs, "threads");
  const wanted = main ? [findKnown(outputs, "cpus"), main] : [findKnown(outputs, "histogram")];
  return wanted.flatMap((output) => (output ? [output.id] : []));
}

/** The open tab that a trace starts with, if its timeline has little to show. */
export function defaultTab(outputs: Output[]): string | undefined {
  if (findKnown(outputs, "flameChart") ?? findKnown(outputs, "threads")) return undefined;
  return findKnown(outputs, "flameGraph") ? "flame" : "events";
}
