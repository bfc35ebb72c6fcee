/* A flame graph's boxes, on an axis of summed time from 0. Siblings lie from their parent's start
 * by rising weight, then name, as in Trace Compass. */
#pragma once

#include "analyses/callgraph/analysis.h"

struct tw_flame_box {
    int64_t start_ns, end_ns, self_ns;
    const struct tw_sum *sum;
    struct tw_str name;
    uint32_t path;
};

/* Zeroed, it is ready for tw_flame_lay_out(), and can be used again. */
struct tw_flame_layout {
    TW_ARRAY(struct tw_flame_box) boxes; /* Row after row, each by its starts. None is empty. */
    TW_ARRAY(size_t) row_ends;
    int64_t weight_ns;
    struct tw_sums sums;
};

/* Lays out the merged calls of the lanes from `first` to before `end`, clipped to `range`. */
TW_NODISCARD bool tw_flame_lay_out(struct tw_flame_layout *layout,
                                   const struct tw_call_index *index, size_t first, size_t end,
                                   struct tw_range range, const atomic_bool *cancel,
                                   struct tw_error *err);
void tw_flame_layout_free(struct tw_flame_layout *layout);

/* Where the row at `depth` lies in `boxes`; it is empty below the deepest. */
void tw_flame_row(const struct tw_flame_layout *layout, size_t depth, size_t *first, size_t *end);
