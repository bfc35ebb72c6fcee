/* The query "callgraph": an experiment's call graph, as nodes or as folded stacks. */
#pragma once

#include "analyses/callgraph/collect.h"

extern const struct tw_query_class tw_callgraph_query;

/* Reads the parameters that say which graph is wanted. `request` borrows from them. */
TW_NODISCARD bool tw_graph_request_read(const json_t *params, struct tw_graph_request *request,
                                        int64_t *max_nodes, struct tw_error *err);

/* Writes the member "warnings", if there are any. */
void tw_graph_write_warnings(const struct tw_graph *graph, struct tw_json *json);
