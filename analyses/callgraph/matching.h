/* Matches the call paths of runs whose names are numbered differently.
 *
 * The callees of one caller that share a pattern (base/text/numbered.h) are a family. A member that
 * most runs of each side have keeps its name, so "layer 1" and "layer 2" stay apart. The other
 * members become one path, named by the pattern, if each side has some. A family of counters, such
 * as "ProfilerStep#7", becomes one as a whole if any member is not shared, since step 5 may be the
 * first of one run and the last of another. */
#pragma once

#include "analyses/callgraph/graph.h"

/* The runs that have a path: for each side, a bit for each run. Runs past 64 share bits. */
struct tw_presence {
    uint64_t runs[TW_SIDE_COUNT];
};

/* Fills the empty `matched` with nodes that have no weights, and `targets` with the one that each
 * node of `graph` became. `presence` is by node, and the root's has all runs. A node that no run
 * has is left out with all below it, and its target is 0. */
TW_NODISCARD bool tw_match_paths(const struct tw_graph *graph, const struct tw_presence *presence,
                                 struct tw_graph *matched, uint32_t *targets, struct tw_error *err);

/* Matches the two sides of a settled graph, in place. */
TW_NODISCARD bool tw_graph_match_names(struct tw_graph *graph, struct tw_error *err);
