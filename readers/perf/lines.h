/* The first line of a record of `perf script`:
 *
 *     comm  pid/tid  [cpu]  misc  date time-of-day  seconds.fraction:  period  event:  text
 *
 * Any column may be missing, and `comm` may hold anything. */
#pragma once

#include "base/event/event.h"

/* The columns that one line alone cannot be trusted to tell. */
struct tw_perf_columns {
    bool has_time, has_tid;
};

struct tw_perf_record {
    struct tw_str comm;      /* Empty if it is not known. */
    struct tw_str subsystem; /* Of a tracepoint; old versions print none. */
    struct tw_str name;      /* Empty if it is not printed. */
    struct tw_str text;      /* With the blanks before it. */
    int64_t tid, pid;        /* Either may be TW_NO_ID. */
    int64_t ts_ns;           /* Or 0. */
    int64_t period;          /* Or 0. */
    int16_t cpu;
    bool has_exited; /* Its tid is printed as -1. */
    bool is_tracepoint;
    bool is_side_band; /* A PERF_RECORD_ line, which is no sample. */
};

bool tw_perf_record_parse(struct tw_str line, struct tw_perf_columns columns,
                          struct tw_perf_record *record);
