/* The noise in a comparison of too few runs to rank. The paths that did the same work on both sides
 * stand in for the reruns: they would all change alike, or not at all, if there were none. */
#pragma once

#include "analyses/callgraph/graph.h"

/* Gives the growth, in percent, that a path may show by chance: three robust standard deviations
 * of those paths' changes, but at most 30. It is 0 if they are too few to tell. */
TW_NODISCARD bool tw_find_scatter(const struct tw_graph *graph, double *percent,
                                  struct tw_error *err);
