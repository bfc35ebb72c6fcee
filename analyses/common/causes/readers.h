/* Looks up many attributes of state systems, each at times that are near one another. It keeps a
 * window of intervals for those used lately, so that going backwards is as cheap as going on. */
#pragma once

#include "storage/state/state.h"

enum { TW_STATE_READER_SLOTS = 1024 };

/* Zeroed, it is ready. Use from one thread at a time. */
struct tw_state_readers {
    struct tw_intervals cursor;
    struct tw_state_window {
        const struct tw_state *state;
        tw_attr attr;
        tw_interval_list intervals; /* Without gaps. */
        size_t last_used;
        int64_t reach_ns; /* How far back the next window starts; 0 until one is needed. */
    } slots[TW_STATE_READER_SLOTS];
};

void tw_state_readers_free(struct tw_state_readers *readers);

/* Gives the interval that holds `ts_ns`. Before the attribute's first change it is null and starts
 * at INT64_MIN; after the state system's end it is null and ends at INT64_MAX. */
TW_NODISCARD bool tw_state_readers_at(struct tw_state_readers *readers,
                                      const struct tw_state *state, tw_attr attr, int64_t ts_ns,
                                      struct tw_interval *interval, struct tw_error *err);
