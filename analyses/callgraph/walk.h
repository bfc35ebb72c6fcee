/* Walks the calls or the samples of one stack in time order, and gives each its path. A call's
 * caller is the innermost call that contains it. */
#pragma once

#include "analyses/callgraph/paths.h"
#include "analyses/callstack/stacks.h"
#include "storage/segments/segments.h"

/* Segments keyed by path. A sample's weight is its `value`. The `owner` is 1 for an overlap. */
typedef TW_ARRAY(struct tw_segment) tw_walked;

struct tw_walk_totals {
    int64_t weight;       /* Of the samples, or of the finished calls that are in no other. */
    int64_t outermost_ns; /* Of the calls that have no caller. */
    uint32_t depth;
};

/* Use from one thread at a time. */
struct tw_walker;

/* It adds to the empty `paths`, and to `names`. */
struct tw_walker *tw_walker_create(const struct tw_state *state, tw_call_paths *paths,
                                   struct tw_names *names, struct tw_error *err);
void tw_walker_destroy(struct tw_walker *walker); /* Accepts NULL. */

/* From now on calls get their names, among `names`, from `name`, not from their frames' values. */
void tw_walker_name_with(struct tw_walker *walker,
                         tw_name (*name)(void *context, const struct tw_record *call),
                         void *context);

/* Each leaves the walk before it. */
TW_NODISCARD bool tw_walk_calls(struct tw_walker *walker, const struct tw_stack *stack,
                                struct tw_error *err);
TW_NODISCARD bool tw_walk_samples(struct tw_walker *walker, tw_attr samples, struct tw_error *err);

/* Appends to `taken` until that has `enough`, or until TW_STEP_END. */
enum tw_step tw_walk_on(struct tw_walker *walker, tw_walked *taken, size_t enough,
                        struct tw_error *err);

/* Walks async spans like calls, one at a time. Those that may nest must come together, by start and
 * the longer first; the first of them leaves the walk before it. */
TW_NODISCARD bool tw_walk_span(struct tw_walker *walker, const struct tw_record *span,
                               bool is_first, tw_walked *taken, struct tw_error *err);

struct tw_walk_totals tw_walk_totals(const struct tw_walker *walker);
