/* What the block layer's tracepoints say of a request, however a tracer wrote it down. */
#pragma once

#include "base/event/subscription.h"

enum { TW_MINOR_BITS = 20 };

/* The `fields` of a topic of block_rq_* or block_io_* events. */
#define TW_BLOCK_FIELDS                                                                            \
    {                                                                                              \
        "dev", "sector", "nr_sector", "rwbs", "error|errors", "text"                               \
    }

struct tw_block_event {
    uint32_t device; /* The major number, and below it TW_MINOR_BITS of the minor. */
    uint64_t sector;
    uint32_t sectors;
    char operation; /* The kernel's letter: R, W, F for a flush, D for a discard, or N. */
    int32_t error;  /* Of a completion. */
};

/* False if the fields make no sense. */
bool tw_block_event_read(const struct tw_match *match, struct tw_block_event *block);
