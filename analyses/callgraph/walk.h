/* Walks the calls or the samples of one stack in time order, and gives each its path. A call's
 * caller is the innermost call that contains it. */
#pragma once

#include "analyses/callgraph/paths.h"
#include "analyses/callstack/stacks.h"
#include "analyses/common/symbols/families.h"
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

void tw_walker_limit_paths(struct tw_walker *walker, size_t most);

/* Ways to fewer paths. Stored. */
enum tw_coarsening {
    TW_NUMBERED_NAMES_MERGED = 1 << 0, /* Calls go by the names of their families. */
    /* Only so many calls that never ended can be callers, from the root on; the others are counted,
     * with no time. Lost ends leave thousands on a stack, above all that follows. */
    TW_UNFINISHED_CALLERS_SKIPPED = 1 << 1,
    TW_CONCURRENT_CALLS_FLATTENED = 1 << 2, /* On a TW_FACT_CONCURRENT stack, none has a caller. */
};

enum { TW_MOST_UNFINISHED_CALLERS = 32 };

/* From now on it takes those ways wherever they fit. The second tells which it has taken. */
void tw_walker_coarsen(struct tw_walker *walker, struct tw_families *families);
unsigned tw_walker_coarsened(const struct tw_walker *walker);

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
