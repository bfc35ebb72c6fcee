/* A TracePacket: the fields that all have, around one of many kinds of data. */
#pragma once

#include "readers/common/protobuf.h"

/* A kind is the number of the data's field. Higher numbers are taken together, as 0. */
enum {
    TW_PACKET_FTRACE = 1,
    TW_PACKET_PROCESS_TREE = 2,
    TW_PACKET_SNAPSHOT = 6,
    TW_PACKET_TRACK_EVENT = 11,
    TW_PACKET_TRACE_STATS = 35,
    TW_PACKET_HEAP_PROFILE = 37,
    TW_PACKET_THREAD = 44,
    TW_PACKET_TRACK = 60,
    TW_PACKET_SYMBOLS = 61,
    TW_PACKET_SAMPLE = 66,
    TW_PACKET_EXTENSIONS = 72,
    TW_PACKET_CLOCK_SYNC = 107,
    TW_PACKET_KINDS = 256,
};

enum { TW_STATE_CLEARED = 1, TW_NEEDS_STATE = 2 };

struct tw_envelope {
    uint64_t sequence, flags, clock, timestamp, machine;
    struct tw_str snapshot, interned, defaults, data; /* With no `data` pointer if absent. */
    struct tw_str compressed;                         /* Further packets. The same. */
    uint32_t kind;
    int32_t trusted_pid; /* The writer's, as the recorder sees it; or 0. */
    bool has_time, follows_loss, is_first, is_zstd, is_malformed;
};

void tw_open_envelope(struct tw_envelope *packet, struct tw_str bytes);
