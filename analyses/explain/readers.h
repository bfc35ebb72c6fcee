/* Looks up many attributes at times that never fall, keeping a cursor open on those used lately. */
#pragma once

#include "storage/state/state.h"

enum { TW_STATE_READER_SLOTS = 1024 };

/* Zeroed, it is ready. Use from one thread at a time. */
struct tw_state_readers {
    struct tw_state_reader {
        const struct tw_state *state;
        tw_attr attr;
        struct tw_intervals cursor;
        struct tw_interval next;   /* The first stored interval that ends after the last time. */
        struct tw_interval before; /* The one before it, if that was read. */
    } slots[TW_STATE_READER_SLOTS];
};

void tw_state_readers_free(struct tw_state_readers *readers);

/* Gives the interval that holds `ts_ns`. Before the attribute's first change it is null and starts
 * at INT64_MIN; after the state system's end it is null and ends at INT64_MAX. */
TW_NODISCARD bool tw_state_readers_at(struct tw_state_readers *readers,
                                      const struct tw_state *state, tw_attr attr, int64_t ts_ns,
                                      struct tw_interval *interval, struct tw_error *err);

/* Gives the interval before `later`, which the call above has just given for this attribute. */
TW_NODISCARD bool tw_state_readers_before(struct tw_state_readers *readers,
                                          const struct tw_state *state, tw_attr attr,
                                          const struct tw_interval *later,
                                          struct tw_interval *interval, struct tw_error *err);
