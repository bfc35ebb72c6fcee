/* The measure of a call graph. Weights of different measures are never added or compared. */
#pragma once

#include "analyses/callgraph/graph.h"

/* Adds those of `index` to the measures that the graph offers. */
TW_NODISCARD bool tw_graph_offer_measures(struct tw_graph *graph, const struct tw_call_index *index,
                                          struct tw_error *err);

/* Sets the graph's measure: the one of this name, or with NULL the default. */
TW_NODISCARD bool tw_graph_choose_measure(struct tw_graph *graph, const char *name,
                                          struct tw_error *err);

/* Offers and chooses for a flame graph whose result is a struct tw_call_index. The traces of an
 * experiment share its axis, and so its measure. */
TW_NODISCARD bool tw_graph_choose_for_view(struct tw_graph *graph, const struct tw_view *view,
                                           const char *name, struct tw_error *err);

/* The index's part of the graph's measure, or NULL. */
const struct tw_call_measure *tw_graph_measure_in(const struct tw_graph *graph,
                                                  const struct tw_call_index *index);

/* Appends "'cycles' (count), 'cpu-clock' (ns)". */
void tw_format_measures(const struct tw_call_index *index, struct tw_buffer *text);

/* A weight with what it is in: "3 ms", "1.5 MB" or "1,200 cycles". */
struct tw_weight_text {
    char text[128];
};

struct tw_weight_text tw_weight_text(double weight, struct tw_str measure, enum tw_unit unit);
