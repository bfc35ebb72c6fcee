/* Where the calls of one stack overlap without nesting. Anywhere else, every call is right below
 * its caller, and so is quick to find.
 *
 * The index has only a range that holds all the overlaps, and two stray calls can make that the
 * whole trace. So once it has been asked often enough to pay, the calls themselves are looked up.
 */
#pragma once

#include "storage/state/state.h"

/* free(spans.items) releases it. */
struct tw_overlaps {
    tw_attr stack;
    struct tw_range all; /* Reversed if there are none. */
    uint64_t doubts;     /* How often `all` has been the only answer. */
    bool is_surveyed;
    TW_ARRAY(struct tw_range) spans; /* In order, and apart. */
};

struct tw_overlaps tw_overlaps_of(const struct tw_state *state, tw_attr stack);

/* For the function below. */
bool tw_overlaps_may_touch_closely(struct tw_overlaps *overlaps, const struct tw_state *state,
                                   struct tw_range range, struct tw_error *err);

/* False only if no overlapping call touches the range. A failure sets `err`. */
static inline bool tw_overlaps_may_touch(struct tw_overlaps *overlaps, const struct tw_state *state,
                                         struct tw_range range, struct tw_error *err)
{
    return overlaps->all.start_ns <= range.end_ns && overlaps->all.end_ns >= range.start_ns &&
           tw_overlaps_may_touch_closely(overlaps, state, range, err);
}
