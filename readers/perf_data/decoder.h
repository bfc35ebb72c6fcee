/* Turns a recording into events. What needs a library is left to the two functions that the child
 * program gives it, so the rest can be fuzzed by itself. */
#pragma once

#include "readers/perf_data/queue.h"
#include "readers/perf_data/records.h"
#include "readers/perf_data/stack.h"

/* Adds a tracepoint's event from its `raw` record, with the time and thread of `like`, and with a
 * field `stack` unless that is empty. */
typedef bool tw_pd_tracepoint_adder(const struct tw_pd_header *header, struct tw_str raw,
                                    const struct tw_event *like, struct tw_str stack,
                                    struct tw_error *err);

/* What all samples of an attribute share within one batch. */
struct tw_pd_measure {
    uint64_t batch_number;
    bool has_period;
    struct tw_event event;
};

/* Zero it, and set `batch` and any of `add_tracepoint` and `stack.unwind`. It must not move. */
struct tw_pd_decoder {
    struct tw_batch *batch;
    uint64_t batch_number; /* From 1. The owner raises it whenever the batch has been cleared. */
    tw_pd_tracepoint_adder *add_tracepoint;
    struct tw_pd_header header;
    struct tw_pd_records records;
    struct tw_pd_queue queue;
    struct tw_pd_machine machine;
    struct tw_pd_stack stack;
    bool has_ended;
    uint64_t latest_time; /* In the file's order. */
    struct tw_pd_record record;
    int64_t ts_ns;
    tw_name latest_comm;    /* In the batch, unless that has been cleared since. */
    uint64_t reported_lost; /* By the kernel, and not yet met again in perf's totals. */
    TW_ARRAY(struct tw_pd_measure) measures;
    TW_ARRAY(uint64_t) counts;   /* The latest that samples of a group have read, */
    struct tw_map count_numbers; /* by id and thread, from 1. */
};

/* `fd` is a plain file, and stays the caller's. Free the decoder whatever the result. */
TW_NODISCARD bool tw_pd_decoder_open(struct tw_pd_decoder *decoder, int fd, struct tw_error *err);
void tw_pd_decoder_free(struct tw_pd_decoder *decoder);

/* Moves to the next record in order of time, and sets `ts_ns`. Damage ends the records. */
enum tw_step tw_pd_decoder_advance(struct tw_pd_decoder *decoder, struct tw_error *err);

/* Adds the events of that record, if it has any, to the batch. */
TW_NODISCARD bool tw_pd_decoder_add(struct tw_pd_decoder *decoder, struct tw_error *err);
