/* Growth that is no new work. Time moves into a path that has more calls than in the baseline:
 *
 * - from paths where the same function has fewer, as when a collection or a lazy initialisation
 *   lands under another caller, or a job on another thread;
 * - from its callers' self time, as when a call comes to be long enough for the tracer to record;
 * - from its own calls that were unfinished in the baseline. */
#pragma once

#include "analyses/callgraph/graph.h"

/* Returns, by node, how much of the growth of its total is such time. The caller frees it. The
 * tracer is known to have left out calls shorter than `granularity_ns`. */
double *tw_find_moved(const struct tw_graph *graph, int64_t granularity_ns, struct tw_error *err);
