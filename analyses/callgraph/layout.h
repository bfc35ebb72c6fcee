/* A flame graph's boxes, on an axis of summed weight from 0. Siblings lie from their parent's start
 * by rising weight, then name, as in Trace Compass. */
#pragma once

#include "analyses/engine/output.h"
#include "base/text/units.h"

struct tw_flame_node {
    uint32_t parent;   /* Its place among the nodes plus one, or 0. */
    int64_t weight_ns; /* Without any, it gets no box, and nor does anything under it. */
    struct tw_str name;
    const char *style; /* NULL for that of its name. */
};

struct tw_flame_box {
    int64_t start_ns, end_ns;
    struct tw_str name;
    uint32_t node; /* Its place among them. */
};

/* Zeroed, it is empty. Fill `nodes` and lay them out, as often as needed. */
struct tw_flame_layout {
    TW_ARRAY(struct tw_flame_node) nodes;
    TW_ARRAY(struct tw_flame_box) boxes; /* Row after row, each by its starts. None is empty. */
    TW_ARRAY(size_t) row_ends;
    int64_t weight_ns;
    /* Viewers take the axis for time, so in any other unit a box's label has its weight. */
    enum tw_unit unit;
    struct tw_str measure;
    struct tw_buffer label;
};

TW_NODISCARD bool tw_flame_lay_out(struct tw_flame_layout *layout, struct tw_error *err);
void tw_flame_layout_free(struct tw_flame_layout *layout);

/* Sends the boxes at `depth`, and the gaps between them, as the row of `entry`. */
void tw_flame_send_row(struct tw_flame_layout *layout, uint32_t entry, size_t depth,
                       struct tw_window window, struct tw_sink *sink);

/* Or NULL. */
const struct tw_flame_box *tw_flame_box_at(const struct tw_flame_layout *layout, size_t depth,
                                           int64_t at_ns);
