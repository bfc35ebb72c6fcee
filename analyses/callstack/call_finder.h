/* Finds single calls: by id, by time, or from a neighbour. It keeps the part of each row that it
 * read last, so questions that follow the order of time cost little. Times are the trace's own. */
#pragma once

#include "analyses/callstack/analysis.h"

/* A call; or a label, an async span or an instant, if its row holds those. */
struct tw_found_call {
    tw_attr row;   /* TW_ROOT_ATTR if there is none. tw_stacks_owner() tells whose it is. */
    tw_call_id id; /* TW_NO_CALL in a finder without `periods`. */
    struct tw_interval frame;
};

/* Use from one thread at a time. The first failure is kept in `err`; nothing is found after it. */
struct tw_call_finder {
    const struct tw_state *state;
    const struct tw_periods *periods; /* NULL for the stacks of a script. */
    uint32_t trace;                   /* Its place in the experiment, for ids. */
    struct tw_error err;

    TW_ARRAY(struct tw_row_window) windows; /* Those of one stack lie side by side, by depth. */
    struct tw_map places;                   /* By row: its window's place, plus one. */
    uint32_t last_place;
    size_t held_frames;
    struct tw_intervals cursor;
};

static inline struct tw_call_finder tw_call_finder_of(const struct tw_recorded_stacks *recorded,
                                                      uint32_t trace)
{
    return (struct tw_call_finder){ recorded->state, &recorded->periods, trace };
}

void tw_call_finder_free(struct tw_call_finder *finder);
TW_NODISCARD bool tw_call_finder_check(const struct tw_call_finder *finder, struct tw_error *err);

/* Any number is safe, but may give a frame that is no call: see tw_stacks_is_frame(). */
struct tw_found_call tw_call_with_id(struct tw_call_finder *finder, tw_call_id id);

/* The id of a frame that was read from `row` in some other way. */
tw_call_id tw_call_id_of(struct tw_call_finder *finder, tw_attr row,
                         const struct tw_interval *frame);

/* The innermost call of a stack, which may be NULL, at `ts_ns`. A call includes both its ends, and
 * one that starts then goes before one that ends then. */
struct tw_found_call tw_call_at(struct tw_call_finder *finder, const struct tw_stack *stack,
                                int64_t ts_ns);

/* The first call of a stack to start at `ts_ns` or later; of several at once, the outermost. */
struct tw_found_call tw_call_after(struct tw_call_finder *finder, const struct tw_stack *stack,
                                   int64_t ts_ns);

/* The last call in `row` that starts before `ts_ns` and has ended by then. */
struct tw_found_call tw_call_before(struct tw_call_finder *finder, tw_attr row, int64_t ts_ns);

/* These two follow the call graph. A call's caller is the last to begin of the calls that hold it
 * whole, and its own time is what none of its callees cover. They do not need its `id`. */
struct tw_found_call tw_caller_of(struct tw_call_finder *finder, const struct tw_found_call *call);
int64_t tw_call_self_ns(struct tw_call_finder *finder, const struct tw_found_call *call);

/* If not, its callees of any length are just the calls in the next row that lie within it. */
bool tw_call_may_overlap(struct tw_call_finder *finder, const struct tw_found_call *call);

/* Visits the frames of `row` that touch `range`, in order. `visit` must not use the finder. */
void tw_calls_visit(struct tw_call_finder *finder, tw_attr row, struct tw_range range,
                    void (*visit)(void *context, const struct tw_found_call *call), void *context);
