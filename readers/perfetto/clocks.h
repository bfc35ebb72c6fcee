/* Brings the times of all clocks onto the trace's own, through the snapshots that relate them. */
#pragma once

#include "base/array.h"
#include "base/map.h"
#include "readers/common/protobuf.h"

enum {
    TW_CLOCK_REALTIME = 1,
    TW_CLOCK_MONOTONIC = 3,
    TW_CLOCK_MONOTONIC_COARSE = 4,
    TW_CLOCK_MONOTONIC_RAW = 5,
    TW_CLOCK_BOOTTIME = 6
};

/* A reading, in nanoseconds, of a clock that all sequences share. Clock 0 is related to none. */
struct tw_reading {
    uint64_t clock, ns;
};

/* The clocks that one sequence defines for itself. A zeroed set is empty. */
struct tw_own_clocks {
    TW_ARRAY(struct tw_own_clock) all;
};

/* A zeroed set is empty. */
struct tw_clocks {
    uint64_t trace_clock; /* 0 until the first snapshot or conversion. */
    struct tw_map numbers;
    TW_ARRAY(struct tw_shared_clock) shared;
};

void tw_clocks_free(struct tw_clocks *clocks);

/* Learns from a ClockSnapshot. False if memory ran out. */
TW_NODISCARD bool tw_clocks_add_snapshot(struct tw_clocks *clocks, struct tw_own_clocks *own,
                                         const struct tw_message *snapshot);

/* Learns the shared clocks from all of a trace's snapshots, each of which is sized. */
TW_NODISCARD bool tw_clocks_add_all(struct tw_clocks *clocks, struct tw_str snapshots);

/* Whether it tells the trace's clock: it names the primary one, or else reads boot time. */
bool tw_snapshot_settles_clock(const struct tw_message *snapshot);

/* False if later snapshots may yet change how a timestamp on `clock`, which may be 0, is read. */
bool tw_clocks_can_read(const struct tw_clocks *clocks, uint64_t clock);

/* Reads a packet's timestamp, which advances an incremental clock. */
struct tw_reading tw_clocks_read(const struct tw_clocks *clocks, struct tw_own_clocks *own,
                                 uint64_t clock, uint64_t timestamp);

/* If no snapshot relates the clock, the result is false and the reading is given as it is. */
bool tw_clocks_convert(struct tw_clocks *clocks, struct tw_reading reading, int64_t *ts_ns);
