/* The calls of a trace that stand far apart from the others of their name. */
#pragma once

#include "analyses/callgraph/analysis.h"

struct tw_outlier {
    struct tw_range times;
    const struct tw_stack *stack;
    uint32_t depth;
    tw_name name;     /* In the list's `names`. */
    int64_t usual_ns; /* The mean of the calls of that name that are no outliers. */
};

/* Zeroed, it is empty. */
struct tw_outliers {
    TW_ARRAY(struct tw_outlier) list; /* The longest first; none lies within another. */
    struct tw_names names;
};

/* `symbols` are for the names of the index, and `call_symbols` for those of its stacks. Free the
 * outliers whatever the result. */
TW_NODISCARD bool tw_outliers_find(struct tw_outliers *outliers, const struct tw_call_index *index,
                                   const struct tw_symbols *symbols,
                                   const struct tw_symbols *call_symbols, const atomic_bool *cancel,
                                   struct tw_error *err);
void tw_outliers_free(struct tw_outliers *outliers);

static inline int64_t tw_outlier_length(const struct tw_outlier *outlier)
{
    return outlier->times.end_ns - outlier->times.start_ns;
}
