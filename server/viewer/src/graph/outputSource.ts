import type { Entry, Output, State, Tree } from "../api/types";
import { formatDuration } from "../lib/format";
import { length } from "../lib/range";
import { metadataOf } from "../lib/tree";
import { isKnown } from "../state/outputs";
import type { Session } from "../state/session";
import { callsFirst, idleThreadsLast, oneRowPerGpu, oneRowPerLayer, regroupByCpu } from "./regroup";
import { DIMMED, type Source } from "./source";

function arrange(tree: Tree, output: Output): Tree {
  if (isKnown(output, "cpus")) return regroupByCpu(tree);
  if (isKnown(output, "flameChart")) return callsFirst(tree);
  if (isKnown(output, "gpus")) return oneRowPerGpu(tree);
  if (isKnown(output, "frames")) return oneRowPerLayer(tree);
  return isKnown(output, "threads") || isKnown(output, "wakeups") ? idleThreadsLast(tree) : tree;
}

/** The server interleaves the ids of its traces, so that a root's id tells its place. */
const withPlace = (entry: Entry, traces: number): Entry =>
  entry.parentId < 0 ? { ...entry, metadata: { ...entry.metadata, place: [entry.id % traces] } } : entry;

const serviceHues = new Map<string, number>();

/** Services get hues far apart as they are met, and keep them. None is red, which is for failures. */
function hueOf(service = ""): number {
  const hue = serviceHues.get(service) ?? 80 + ((170 + 95 * serviceHues.size) % 248);
  serviceHues.set(service, hue);
  return hue;
}

export function outputSource({ api: experiment, experiment: { traces } }: Session, output: Output, treeParameters: object, markerSet = ""): Source {
  const api = experiment.output(output);
  const isTime = output.type === "TIME_GRAPH";
  const isWaterfall = isKnown(output, "waterfall");
  const hues = new Map<number, number>();
  // A span's name is that of its row, so its bar tells its service and its length.
  const asBar = (id: number) => (state: State) => ({ ...state, hue: hues.get(id), caption: formatDuration(length(state), 2) });
  return {
    id: output.id,
    leavesHoles: true,
    holds: isWaterfall || output.id.endsWith(":tracewell.spans") ? "spans" : isKnown(output, "flameChart") ? "calls" : undefined,

    async load(signal) {
      const [tree, { styles }] = await Promise.all([api.tree(treeParameters, signal), api.styles({}, signal)]);
      if (isWaterfall) tree.entries.forEach((entry) => entry.hasData && hues.set(entry.id, hueOf(metadataOf(entry, "service"))));
      return { tree: arrange({ ...tree, entries: tree.entries.map((entry) => withPlace(entry, traces.length)) }, output), styles };
    },

    async states(window, ids, text, signal) {
      const filter = text ? { filter_expressions_map: { [DIMMED]: [text] } } : undefined;
      const { rows } = await api.states({ requested_timerange: window, requested_items: ids, filter_query_parameters: filter }, signal);
      return isWaterfall ? rows.map(({ entryId, states }) => ({ entryId, states: states.map(asBar(entryId)) })) : rows;
    },

    search: ({ text, syntax, isCaseSensitive }, ids, { from, isBackward, most }, signal) => api.search({
      text, syntax, case_sensitive: isCaseSensitive, requested_items: ids, from, direction: isBackward ? "PREVIOUS" : "NEXT", max_matches: most,
    }, signal),

    arrows: async (window, signal) => (isTime ? api.arrows({ requested_timerange: window }, signal) : []),

    async annotations(window, ids, signal) {
      if (!isTime) return [];
      const parameters = { requested_timerange: window, requested_items: ids, requested_marker_set: markerSet || undefined };
      return Object.values((await api.annotations(parameters, signal)).annotations).flat();
    },

    details(id, at, signal) {
      const [elementType, time] = "time" in at ? ["ANNOTATION", at.time] : ["STATE", at.start];
      return api.tooltip({ requested_times: [time], requested_items: [id], requested_element: { elementType, time, entryId: id } }, signal);
    },
  };
}
