/* Async spans belong to no thread and so to no call graph, but they are compared like calls. */
#pragma once

#include "analyses/callgraph/collect.h"

/* Adds an outermost node "NAME (async)" to a collected graph for each name of the spans that touch
 * `range`, with their durations clipped to it. */
TW_NODISCARD bool tw_graph_add_async_spans(struct tw_graph *graph, struct tw_experiment *experiment,
                                           struct tw_range range, struct tw_error *err);
