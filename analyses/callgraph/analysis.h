/* The call graph, derived from any call stacks. Calls with the same name under the same caller
 * share a path. Each thread's calls are a lane of segments keyed by path, so the graph of any
 * threads over any range comes from summing lanes. A sample counts as a call, of its weight, on
 * each of its frames. */
#pragma once

#include "analyses/callstack/stacks.h"
#include "analyses/engine/analysis.h"
#include "storage/segments_digest.h"

enum { TW_MAX_CALL_PATHS = 1 << 22 };

/* Paths count from 1, and come after their parents; 0 is the root. */
struct tw_call_path {
    uint32_t parent;
    tw_name name;
};

struct tw_call_lane {
    struct tw_lane calls, samples;
    int64_t weight_ns; /* Of its outermost calls. */
    uint32_t depth;
    size_t first_row; /* The sum of the depths of the lanes before it. */
};

struct tw_flame_selections;

struct tw_call_index {
    const struct tw_stacks *stacks;
    struct tw_store *store;
    struct tw_names names;
    struct tw_symbol_cache *symbols; /* For those names. */
    TW_ARRAY(struct tw_call_path) paths;
    TW_ARRAY(struct tw_call_lane) lanes; /* One for each of the stacks. */
    size_t row_count;
    int64_t longest_ns;
    struct tw_digest durations; /* Of tw_call_index_lanes(). */
    struct tw_flame_selections *selections;
};

/* Its result is a struct tw_call_index. */
extern const struct tw_analysis_class tw_callgraph_analysis;

/* Writes the call index of `source`, a struct tw_stacks, to the build's store. */
TW_NODISCARD bool tw_call_index_build(const struct tw_build *build, const void *source,
                                      struct tw_error *err);

/* Both work on any store that was written by that. */
void *tw_call_index_open(struct tw_store *store, const void *source, struct tw_error *err);
void tw_call_index_close(void *result);

/* Adds to `sums`, by path, the calls of the lanes from `first` to before `end`, clipped to `range`.
 */
TW_NODISCARD bool tw_call_index_sum(const struct tw_call_index *index, size_t first, size_t end,
                                    struct tw_range range, const atomic_bool *cancel,
                                    struct tw_sums *sums, struct tw_error *err);

/* The calls of all stacks, without samples. A segment's key is its name, and its owner its stack.
 */
struct tw_lane_set tw_call_index_lanes(const struct tw_call_index *index);

/* By path, the first path whose names are all shown as the same. The caller frees it. */
uint32_t *tw_call_index_merge(const struct tw_call_index *index, const struct tw_symbols *symbols,
                              struct tw_error *err);
