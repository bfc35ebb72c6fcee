/* The rows that the <entry> elements of an XML view make of one trace's state systems. */
#pragma once

#include "analyses/workspace/experiment.h"
#include "storage/state/state.h"

struct tw_xml_row {
    tw_name name;
    uint32_t parent, first_child, next_sibling; /* Places among the rows, or 0. */
    struct tw_range span;
    const struct tw_state *state;
    tw_attr shown; /* Or TW_ROOT_ATTR, for a row with no <display>. */
    bool is_delta;
};

/* Zeroed, it can be freed. Thread-safe once it is made. */
struct tw_xml_rows {
    TW_ARRAY(struct tw_xml_row) rows; /* By entry id. The first stands for the trace. */
    struct tw_names names;
    tw_configs sources; /* The analyses that own the state systems. */
};

/* `analyses` is a JSON array of the ids of the view's sources, all of which must have been built.
 */
TW_NODISCARD bool tw_xml_rows_make(struct tw_xml_rows *rows, const struct tw_view *view,
                                   const json_t *element, const json_t *analyses,
                                   struct tw_error *err);
void tw_xml_rows_free(struct tw_xml_rows *rows);
