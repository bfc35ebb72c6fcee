/* Works out who waited for whom on the GPU: what let each activity start, and which activity each
 * blocking call of the host waited for. It is given everything in the order of its start, and
 * remembers only the last few activities of each stream. */
#pragma once

#include "analyses/gpu/activities.h"
#include "analyses/gpu/waits.h"

/* The start of a host call. Correlation ids count up, so they order calls whose times do not. */
struct tw_call_order {
    int64_t ts_ns; /* TW_UNKNOWN_TIME if the call is not in the trace. */
    int64_t correlation;
};

#define TW_UNKNOWN_TIME INT64_MIN

enum tw_blocking {
    TW_BLOCKS_NEVER,
    TW_BLOCKS_ON_DEVICE,
    TW_BLOCKS_ON_STREAM,
    TW_BLOCKS_ON_EVENT,
    TW_BLOCKS_ON_COPY,
    TW_BLOCKS_ON_PAGEABLE_COPY, /* An asynchronous copy blocks if it goes to pageable memory. */
};

struct tw_blocking_call {
    struct tw_call_order order;
    int64_t end_ns;
    tw_thread_number thread;
    enum tw_blocking blocking;
};

/* A `cuda_sync` event: more about a call. What it does not say is negative. */
struct tw_sync {
    struct tw_call_order call;
    struct tw_call_order record; /* The call that recorded the awaited event. */
    int64_t device, stream, awaited_stream;
    bool holds_stream; /* It makes `stream` wait, and not the host. */
};

struct tw_stream_id {
    int64_t device, stream;
};

enum { TW_EARLY_SYNCS = 16 };

/* Set `state` and `waits`, and zero the rest. Failures are kept in `state`. */
struct tw_streams {
    struct tw_state_builder *state;
    struct tw_wait_rows *waits;
    TW_ARRAY(struct tw_stream_id) ids;
    TW_ARRAY(struct tw_stream) list;
    struct tw_map places; /* Plus one. */
    TW_ARRAY(struct tw_recent_activity) running;
    TW_ARRAY(struct tw_open_wait) open_waits;
    struct tw_sync early_syncs[TW_EARLY_SYNCS]; /* The last that found no open call. */
    size_t early_count;
    int64_t last_device;
    bool has_activities, has_several_devices;
};

void tw_streams_free(struct tw_streams *streams);

/* Must precede each of the three below, with the time of what they are given. */
void tw_streams_advance(struct tw_streams *streams, int64_t now_ns);

/* Sets the activity's `stream` and its trigger. */
void tw_streams_add_activity(struct tw_streams *streams, struct tw_stream_id id,
                             struct tw_activity *activity, uint32_t number, bool goes_to_pageable);
void tw_streams_add_call(struct tw_streams *streams, const struct tw_blocking_call *call);
void tw_streams_add_sync(struct tw_streams *streams, const struct tw_sync *sync);
