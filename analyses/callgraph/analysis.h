/* The call graph, derived from any call stacks. Calls with the same name under the same caller
 * share a path. Each thread's calls are a list of segments keyed by path, so the graph of any
 * threads over any range comes from summing lists. Each sampled measure has lists of its own, in
 * which a sample counts with its weight on each of its frames. */
#pragma once

#include "analyses/callgraph/walk.h"
#include "analyses/engine/analysis.h"
#include "base/text/units.h"
#include "storage/segments/segment_index.h"

#define TW_CALLS_MEASURE TW_STR("calls")

/* The calls of one stack, or its samples of one measure. */
struct tw_call_list {
    struct tw_segment_list segments;
    struct tw_segment_list overlaps; /* Of TW_PATH_OVERLAP. */
    struct tw_walk_totals totals;
    uint32_t stack;
    size_t first_row; /* The sum of the depths of the lists before it. */
};

struct tw_call_measure {
    struct tw_str name;
    enum tw_unit unit;
    size_t source;     /* 0 for calls; or its number among the stacks' measures, plus one. */
    size_t first, end; /* Its lists, in the order of their stacks. */
};

/* The calls of a name that are unfinished, or else those that are recursive. */
struct tw_call_variant {
    tw_name name;
    bool is_unfinished;
};

struct tw_flame_selections;

struct tw_call_index {
    const struct tw_stacks *stacks;
    struct tw_store *store;
    struct tw_names names;
    struct tw_symbol_cache *symbols; /* For those names. */
    tw_call_paths paths;
    TW_ARRAY(struct tw_call_measure) measures; /* Those that have any weight, the default first. */
    TW_ARRAY(struct tw_call_list) lists;       /* Those of calls come first. */
    size_t call_list_count, row_count;
    /* A path's key is its name, or the limit of the names plus its place among these. */
    TW_ARRAY(struct tw_call_variant) variants;
    int64_t longest_ns;                /* Of the finished calls. */
    unsigned coarsened;                /* enum tw_coarsening */
    struct tw_segment_index durations; /* Of tw_call_index_lists(). */
    struct tw_flame_selections *selections;
};

/* Its result is a struct tw_call_index. */
extern const struct tw_analysis_class tw_callgraph_analysis;

/* Writes the call index of the stacks to the build's store. */
TW_NODISCARD bool tw_call_index_build(const struct tw_build *build, const struct tw_stacks *stacks,
                                      struct tw_error *err);

/* Both work on any store that was written by that. */
struct tw_call_index *tw_call_index_open(struct tw_store *store, const struct tw_stacks *stacks,
                                         struct tw_error *err);
void tw_call_index_close(void *result);

static inline const struct tw_stack *tw_call_list_stack(const struct tw_call_index *index,
                                                        size_t list)
{
    return &index->stacks->stacks.items[index->lists.items[list].stack];
}

/* The measure of this name, or for NULL the default; or NULL. */
const struct tw_call_measure *tw_call_index_measure(const struct tw_call_index *index,
                                                    const char *name);

/* Adds to `sums`, by path, a measure's lists from `first` to before `end`: calls clipped to
 * `range`, or the samples within it. See weights.h for what the sums mean. */
TW_NODISCARD bool tw_call_index_sum(const struct tw_call_index *index,
                                    const struct tw_call_measure *measure, size_t first, size_t end,
                                    struct tw_range range, const atomic_bool *cancel,
                                    struct tw_sums *sums, struct tw_error *err);

/* The calls of all stacks. A segment has the key of its path, and its owner is its stack. */
struct tw_segment_list_set tw_call_index_lists(const struct tw_call_index *index);

/* By plain path, the first whose names are all shown as the same. The caller frees it. */
uint32_t *tw_call_index_merge(const struct tw_call_index *index, const struct tw_symbols *symbols,
                              struct tw_error *err);

/* Iterates over the warnings about how it was coarsened. Start with `*at` 0. TW_WARN_NONE at the
 * end. */
enum tw_warning_kind tw_call_index_next_warning(const struct tw_call_index *index, size_t *at);

/* For build.c. */

void tw_call_index_free(struct tw_call_index *index);
TW_NODISCARD bool tw_call_index_give_keys(struct tw_call_index *index); /* False without memory. */
void tw_call_list_encode(const struct tw_call_list *list, struct tw_buffer *out);
struct tw_label tw_call_totals_part(size_t source);
