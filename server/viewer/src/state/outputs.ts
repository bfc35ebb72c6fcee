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
  frames: /^tracewell\.frames$/,
  logs: /^tracewell\.logs$/,
  histogram: /\.HistogramDataProvider$/,
  events: /\.TmfEventTableDataProvider$/,
  eventCounts: /^tracewell\.events\.counts$/,
  callStatistics: /\.SegmentStoreStatisticsDataProvider:(?!tracewell\.binder$|.*\.os\.linux\.(latency|core\.swslatency))/,
  binderStatistics: /\.SegmentStoreStatisticsDataProvider:tracewell\.binder$/,
  spanStatistics: /\.SegmentStoreStatisticsDataProvider:tracewell\.spans$/,
  syscallStatistics: /\.SegmentStoreStatisticsDataProvider:.*\.syscall$/,
  scripts: /^tracewell\.scripts$/,
};

type Kind = keyof typeof KNOWN;

export const isKnown = (output: Output, kind: Kind): boolean => !output.parentId && KNOWN[kind].test(output.id);

export const findKnown = (outputs: Output[], kind: Kind): Output | undefined =>
  outputs.find((output) => isKnown(output, kind));

/** These share the time axis; the rest are tabs below it. */
export const isOnTimeline = (output: Output): boolean => output.type === "TIME_GRAPH" || output.type === "TREE_TIME_XY";

/** Names are often `Analysis - View`. */
export function splitName(output: Output): { group?: string; name: string } {
  const [, group, name] = (!output.parentId && /^(.+?) - (.+)$/.exec(output.name)) || [];
  return { group, name: name ?? output.name };
}

/** What a trace opens with: the CPUs, GPUs and frames, above the calls or else the threads, above the requests. */
export function defaultViews(outputs: Output[]): string[] {
  const all = (...kinds: Kind[]) => kinds.flatMap((kind) => outputs.filter((output) => isKnown(output, kind)));
  // A flame chart with no calls has only counters or instants.
  const choices: Kind[] = findKnown(outputs, "callStatistics") ? ["flameChart", "threads"] : ["threads", "flameChart", "binder"];
  const main = choices.filter((kind) => findKnown(outputs, kind)).slice(0, 1);
  const wanted = main.length ? all("cpus", "gpus", "frames", ...main, "waterfall") : all("frames", "waterfall");
  return (wanted.length ? wanted : all("histogram")).map(({ id }) => id);
}

/** The open tab that a trace starts with, if its timeline has little to show. */
export function defaultTab(outputs: Output[]): string | undefined {
  if (findKnown(outputs, "callStatistics") ?? findKnown(outputs, "threads")) return undefined;
  if (findKnown(outputs, "flameGraph")) return "flame";
  if (findKnown(outputs, "logs")) return "logs";
  return findKnown(outputs, "flameChart") ? undefined : "events";
}
