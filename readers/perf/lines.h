/* The lines of `perf script`: a record's first line, and the frames of its stack.
 *
 *     comm  pid/tid  [cpu]  seconds.fraction:  period  event:  text
 *         address symbol+0xoffset (file)
 *
 * The pid, the CPU, the period and the event are optional, and `comm` may hold anything. */
#pragma once

#include "base/event.h"

struct tw_perf_record {
    struct tw_str comm;      /* Empty if it is not known. */
    struct tw_str subsystem; /* Only a tracepoint has one. */
    struct tw_str name;
    struct tw_str text;
    int64_t tid, pid; /* Either may be TW_NO_ID. */
    int64_t ts_ns;
    int64_t period; /* Or 0. */
    int16_t cpu;
    bool is_side_band; /* A PERF_RECORD_ line, which is no sample. */
};

typedef bool tw_perf_record_parser(struct tw_str line, struct tw_perf_record *record);

tw_perf_record_parser tw_perf_record_parse;

/* "comm tid [cpu] period event:", from a recording without times. It leaves `ts_ns` at 0. */
tw_perf_record_parser tw_perf_untimed_record_parse;

struct tw_perf_frame {
    uint64_t address;
    struct tw_str symbol, file; /* Empty if not known. */
};

bool tw_perf_frame_parse(struct tw_str line, struct tw_perf_frame *frame);
