/* The call paths of one trace with names split by a field: a call "Source" whose `detail` is "a.h"
 * becomes "Source: a.h". The index has no fields, so the stacks are walked again for each request.
 *
 * Async spans that have the field count too, as "Source: a.h (async)". They are apart from the
 * calls, and a span's caller is the innermost span of its id that contains it. */
#pragma once

#include "analyses/callgraph/analysis.h"
#include "analyses/callgraph/field_values.h"

#define TW_ASYNC_SUFFIX TW_STR(" (async)")

enum tw_split_spans { TW_NO_SPANS, TW_SPANS_WITH_FIELD, TW_ALL_SPANS };

struct tw_split_request {
    const struct tw_split_rules *rules;
    enum tw_split_spans spans;
    const struct tw_index *trace;
    const struct tw_stacks *stacks;   /* Of that trace's own events. */
    const struct tw_symbols *symbols; /* For the names of those. */
    struct tw_range range;            /* In the trace's own time. Calls are clipped to it. */
    const atomic_bool *cancel;
};

/* Zeroed, it is empty. */
struct tw_split_calls {
    /* It has only stacks, names as they are shown, paths and the stacks of its lists. */
    struct tw_call_index index;
    struct tw_call_measure measure;
    struct tw_buffer sums;      /* Those of each list, encoded. */
    TW_ARRAY(size_t) sums_ends; /* By list. */
    bool has_split;             /* Something had a field. */
};

void tw_split_calls_free(struct tw_split_calls *split);

/* Fills the empty `split`, which the caller frees whatever the result. */
TW_NODISCARD bool tw_split_calls(struct tw_split_calls *split,
                                 const struct tw_split_request *request, struct tw_error *err);

/* Like tw_call_index_sum(). */
TW_NODISCARD bool tw_split_calls_sum(const struct tw_split_calls *split, size_t first, size_t end,
                                     struct tw_sums *sums, struct tw_error *err);
