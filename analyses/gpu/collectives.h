/* The communication kernels of one trace, and how the counterpart of one is found in another's. */
#pragma once

#include "base/names.h"
#include "base/range.h"

/* Stored. Those up to TW_OP_BARRIER cannot end on any rank before they have begun on all. */
enum tw_operation {
    TW_OP_UNKNOWN,
    TW_OP_ALL_REDUCE,
    TW_OP_ALL_GATHER,
    TW_OP_REDUCE_SCATTER,
    TW_OP_ALL_TO_ALL,
    TW_OP_BARRIER,
    TW_OP_BROADCAST,
    TW_OP_REDUCE,
    TW_OP_GATHER,
    TW_OP_SCATTER,
    TW_OP_SEND,
    TW_OP_RECEIVE,
    TW_OPERATIONS
};

/* From a name in any of its spellings: "nccl:all_reduce", "ncclKernel_AllReduce_RING". */
enum tw_operation tw_operation_named(struct tw_str name);
const char *tw_operation_name(enum tw_operation operation); /* NULL if it is unknown. */

struct tw_collective {
    int64_t start_ns, end_ns;
    int64_t launch_ns; /* TW_TIME_MIN if the launch is not in the trace. */
    int64_t seq;       /* PyTorch's number for it in its process group, or -1. */
    uint32_t activity;
    uint32_t group_size; /* Or 0. */
    tw_name name;        /* The kernel's. */
    tw_name group, group_ranks;
    uint8_t operation;
    /* How many were launched before it in its group, and how many of those have its `seq`. Sends
     * and receives involve only two ranks, and are counted apart. */
    uint32_t place, repeat;
};

static inline bool tw_is_barrier(const struct tw_collective *collective)
{
    return collective->operation != TW_OP_UNKNOWN && collective->operation <= TW_OP_BARRIER;
}

struct tw_collectives {
    TW_ARRAY(struct tw_collective) list; /* In the order of their starts. */
    const struct tw_names *names;
    uint32_t *by_place, *by_seq; /* Places in the list, by group and then by those. */
};

void tw_collectives_free(struct tw_collectives *collectives);
void tw_collectives_encode(const struct tw_collectives *collectives, struct tw_buffer *out);

/* Set `names` first. False if memory ran out. Damage shows in the decoder. */
TW_NODISCARD bool tw_collectives_decode(struct tw_collectives *collectives, struct tw_decoder *in);

/* What stands in `others` where `one` stands in `own`: at its `seq` if both have such numbers, and
 * otherwise at its place. NULL if there is none, or it is another operation. Times are not read. */
const struct tw_collective *tw_collective_counterpart(const struct tw_collectives *own,
                                                      const struct tw_collective *one,
                                                      const struct tw_collectives *others);

/* How many start before `ts_ns`. */
size_t tw_collectives_before(const struct tw_collectives *collectives, int64_t ts_ns);
