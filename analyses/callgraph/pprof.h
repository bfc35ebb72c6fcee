/* Writes a call graph as a profile that pprof reads: a sample for each path, with the weight of it
 * alone. With a baseline, that side's weights are a first sample type, "baseline". */
#pragma once

#include "analyses/callgraph/graph.h"

/* Appends the gzipped profile of the paths in `order`, as tw_graph_order() gives them. Fails with
 * TW_ERR_LIMIT past 256 MiB. */
TW_NODISCARD bool tw_graph_write_pprof(const struct tw_graph *graph, const tw_graph_nodes *order,
                                       bool has_baseline, struct tw_buffer *out,
                                       struct tw_error *err);
