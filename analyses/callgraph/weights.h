/* What each call path weighs: from the sums of lists to totals, self times and unfinished time. */
#pragma once

#include "analyses/callgraph/analysis.h"

/* Weights are in the unit of their measure. An unfinished call is not among `calls`, and adds to
 * `total_ns` only what its callees do; the rest of its time is `unfinished_ns`. So the first three
 * are what ranks. */
struct tw_graph_times {
    int64_t calls, total_ns, self_ns;
    int64_t unfinished_calls, unfinished_ns;
    int64_t unfinished_self_ns; /* The part of `unfinished_ns` that is in no callee. */
};

static inline void tw_graph_times_add(struct tw_graph_times *sum, const struct tw_graph_times *more)
{
    sum->calls += more->calls;
    sum->total_ns = tw_add_saturating(sum->total_ns, more->total_ns);
    sum->self_ns = tw_add_saturating(sum->self_ns, more->self_ns);
    sum->unfinished_calls += more->unfinished_calls;
    sum->unfinished_ns = tw_add_saturating(sum->unfinished_ns, more->unfinished_ns);
    sum->unfinished_self_ns = tw_add_saturating(sum->unfinished_self_ns, more->unfinished_self_ns);
}

/* The same with the unfinished calls counted in the first three, as a node of the route has them.
 */
struct tw_graph_times tw_graph_times_elapsed(struct tw_graph_times times);

/* Zeroed, it is empty. Add to `sums` with tw_call_index_sum(), settle, read, and clear `sums`. */
struct tw_path_weights {
    struct tw_sums sums;                   /* Once settled, of the finished calls only. */
    TW_ARRAY(struct tw_graph_times) times; /* For each of the sums. */
    TW_ARRAY(uint32_t) ordered;
};

void tw_path_weights_free(struct tw_path_weights *weights);

/* Works out `times`, and leaves weight only on plain paths; with `same_path`, from
 * tw_call_index_merge(), only on those that it names. No path then outweighs its parent. */
TW_NODISCARD bool tw_path_weights_settle(struct tw_path_weights *weights,
                                         const struct tw_call_index *index,
                                         const uint32_t *same_path, struct tw_error *err);
