/* What got slower, in a graph with a baseline. */
#pragma once

#include "analyses/callgraph/graph.h"

/* A path passes it when its total time grows by more than both. A path that the baseline lacks
 * passes any percentage. */
struct tw_threshold {
    int64_t growth_ns;
    double percent;
    bool is_set;
};

/* Reads "10%", or a duration such as "1.5ms", into that part of the threshold. */
TW_NODISCARD bool tw_threshold_parse(struct tw_threshold *threshold, const char *text,
                                     struct tw_error *err);
bool tw_threshold_is_passed(const struct tw_threshold *threshold, const struct tw_graph_node *node);

static inline int64_t tw_self_change_ns(const struct tw_graph_node *node)
{
    return node->side[TW_SIDE_CURRENT].self_ns - node->side[TW_SIDE_BASELINE].self_ns;
}

static inline int64_t tw_total_change_ns(const struct tw_graph_node *node)
{
    return node->side[TW_SIDE_CURRENT].total_ns - node->side[TW_SIDE_BASELINE].total_ns;
}

/* Appends all nodes by the growth of their self time, which points at the cause rather than at its
 * callers; on a tie, by that of their total. */
TW_NODISCARD bool tw_graph_order_by_regression(const struct tw_graph *graph, tw_graph_nodes *order,
                                               struct tw_error *err);
