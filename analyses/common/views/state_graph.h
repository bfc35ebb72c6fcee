/* A time graph of any state system: an entry for each attribute, labelled with its name, and a
 * state for each interval, labelled with its value. */
#pragma once

#include "analyses/engine/output.h"
#include "storage/state/state.h"

struct tw_state_graph {
    const struct tw_state *state;
    /* An attribute's entry id is its number plus this. The caller sends the entry of this id, which
     * stands for the root attribute: the trace's root, for a graph on its own. */
    uint32_t id_base;
};

/* A tw_painter, given the state system. Equal values have one colour, in every row and trace. */
void tw_state_graph_paint(const void *state, const struct tw_interval *interval,
                          struct tw_look *look, struct tw_buffer *label);

/* These are the functions of a struct tw_output_class. They pass over ids that are not its own. */

void tw_state_graph_styles(struct tw_sink *sink);
TW_NODISCARD bool tw_state_graph_tree(struct tw_state_graph graph, const struct tw_view *view,
                                      struct tw_sink *sink, struct tw_error *err);
TW_NODISCARD bool tw_state_graph_rows(struct tw_state_graph graph, const struct tw_view *view,
                                      const uint32_t *entries, size_t count,
                                      struct tw_window window, struct tw_sink *sink,
                                      struct tw_error *err);
TW_NODISCARD bool tw_state_graph_tooltip(struct tw_state_graph graph, struct tw_element element,
                                         struct tw_sink *sink, struct tw_error *err);
