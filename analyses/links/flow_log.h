/* The analysis `flows`: a log of a trace's flow events. Which call each belongs to is known only
 * once the call stacks are finished, so `links` reads it afterwards. */
#pragma once

#include "analyses/common/processes/model.h"

enum tw_flow_bits {
    TW_FLOW_CARRIED = 1 << 0,   /* It is part of the event at `carrier`, as `bind_id` is. */
    TW_FLOW_BY_END = 1 << 1,    /* That event ends a call or a span. */
    TW_FLOW_ON_TRACK = 1 << 2,  /* That event is on a track that has no thread. */
    TW_FLOW_AFTER_END = 1 << 3, /* A call of its thread has ended earlier in the same instant. */
};

struct tw_flow_event {
    int64_t ts_ns, id;
    tw_name scope, name; /* Only `s`, `t` and `f` events have a name. */
    tw_thread_number thread;
    uint32_t ordinal, carrier; /* Places among the events of its instant. */
    uint8_t step, bits;        /* enum tw_flow_step and enum tw_flow_bits. */
};

typedef TW_ARRAY(struct tw_flow_event) tw_flow_events;

/* Its result. */
struct tw_flow_log {
    struct tw_store *store;
    struct tw_names names;
    TW_ARRAY(tw_block_id) blocks; /* In the order of time. */
    bool ends_on_gpu;             /* Some flow event follows a GPU activity, as PyTorch's do. */
};

/* Appends the events of `blocks.items[block]`. */
TW_NODISCARD bool tw_flow_log_read(const struct tw_flow_log *log, size_t block,
                                   tw_flow_events *events, struct tw_error *err);

static inline bool tw_has_flows(const void *log)
{
    return ((const struct tw_flow_log *)log)->blocks.count;
}

/* The members of its descriptor. */
void *tw_flow_log_begin(const struct tw_build *build, struct tw_error *err);
bool tw_flow_log_consume(void *builder, const struct tw_feed *feed, struct tw_error *err);
bool tw_flow_log_finish(void *builder, struct tw_range span, struct tw_error *err);
void tw_flow_log_discard(void *builder);
void *tw_flow_log_open(struct tw_store *store, const void *const *sources, struct tw_error *err);
void tw_flow_log_close(void *result);
