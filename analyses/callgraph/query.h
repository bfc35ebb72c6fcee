/* The call graph of an experiment: `POST .../callgraph` and `tracewell callgraph`. */
#pragma once

#include "analyses/callgraph/graph.h"

struct tw_graph_request {
    struct tw_range range; /* Calls are clipped to it. It does not apply to the baseline. */
    const json_t *tids;    /* An array of integers or strings, or NULL for all. Nor does this. */
    enum tw_grouping grouping;
    bool inverted;
};

extern const struct tw_query_class tw_callgraph_query;

/* False for an unknown word. */
bool tw_grouping_parse(const char *word, enum tw_grouping *grouping);

/* Fills the empty `graph`, which the caller frees whatever the result. `baseline` may be NULL.
 * Fails with TW_ERR_PENDING while anything that it needs is being built. */
TW_NODISCARD bool tw_graph_collect(struct tw_graph *graph, struct tw_experiment *experiment,
                                   struct tw_experiment *baseline,
                                   const struct tw_graph_request *request, struct tw_error *err);

/* Writes {"nodes": [...]} with the nodes of `order`. */
TW_NODISCARD bool tw_graph_write(const struct tw_graph *graph, const tw_graph_nodes *order,
                                 bool has_baseline, struct tw_json *json, struct tw_error *err);
