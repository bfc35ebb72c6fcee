// The few outputs that the viewer knows by id. All others it shows by their type alone.
import type { Output } from "../api/types";

/** The outputs of XML analyses differ from the trace's own only in this ending, which their authors choose. */
const OWN_CALLS = /org\.eclipse\.(linuxtools\.lttng2\.ust|tracecompass\.incubator\.(traceevent|uftrace))\.analysis\.callstack|tracewell\.spans/;
const ofCalls = (kind: string) => new RegExp(`\\.${kind}:(${OWN_CALLS.source})$`);

const KNOWN = {
  flameChart: ofCalls("flamechart"),
  flameGraph: ofCalls("flamegraph"),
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
  cpuUsage: /\.CpuUsageDataProvider$/,
  levels: /\.CounterDataProvider$|[mM]emory/,
  events: /\.TmfEventTableDataProvider$/,
  eventCounts: /^tracewell\.events\.counts$/,
  callStatistics: ofCalls("SegmentStoreStatisticsDataProvider"),
  scripts: /^tracewell\.scripts$/,
};

export type Kind = keyof typeof KNOWN;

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
