import type { ExperimentApi } from "../api/experiment";
import type { Output, Tree } from "../api/types";
import { isKnown } from "../state/outputs";
import { idleThreadsLast, oneRowPerGpu, regroupByCpu } from "./regroup";
import { DIMMED, type Source } from "./source";

function arrange(tree: Tree, output: Output): Tree {
  if (isKnown(output, "cpus")) return regroupByCpu(tree);
  if (isKnown(output, "gpus")) return oneRowPerGpu(tree);
  return isKnown(output, "threads") || isKnown(output, "wakeups") ? idleThreadsLast(tree) : tree;
}

export function outputSource(experiment: ExperimentApi, output: Output, treeParameters: object, markerSet = ""): Source {
  const api = experiment.output(output);
  const isTime = output.type === "TIME_GRAPH";
  return {
    id: output.id,
    leavesHoles: true,

    async load(signal) {
      const [tree, { styles }] = await Promise.all([api.tree(treeParameters, signal), api.styles({}, signal)]);
      return { tree: arrange(tree, output), styles };
    },

    async states(window, ids, search, isThorough, signal) {
      const filter = search && { filter_expressions_map: { [DIMMED]: [search] }, strategy: isThorough ? "DEEP" : "SAMPLED" };
      const parameters = { requested_timerange: window, requested_items: ids, filter_query_parameters: filter || undefined };
      return (await api.states(parameters, signal)).rows;
    },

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
