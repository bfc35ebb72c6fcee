/* Fits each thread's calls together, from batch to batch.
 *
 * Times are printed in microseconds and durations in nanoseconds, so a call may seem to begin
 * before the one before it has ended. It is then moved to that end. Depths show where lines were
 * lost. */
#pragma once

#include "base/event/batch.h"
#include "base/map.h"

/* A zeroed one is ready for a trace with times. */
struct tw_graph_stacks {
    bool invents_times; /* The events' own times mean nothing. */
    bool has_begins;
    int64_t latest_ns;
    size_t open_calls;
    struct tw_map numbers; /* A thread's place in `threads`, plus one. */
    TW_ARRAY(struct tw_graph_thread) threads;
    struct tw_names functions;
    struct tw_name_map batch_names; /* To `functions`. */
    uint64_t batch;                 /* How many have been fitted. */
};

void tw_graph_stacks_free(struct tw_graph_stacks *stacks);

/* Takes the next batch, in the order of the file. */
TW_NODISCARD bool tw_graph_stacks_fit(struct tw_graph_stacks *stacks, struct tw_batch *batch,
                                      struct tw_error *err);
