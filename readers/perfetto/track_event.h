/* A TrackEvent while it is given its meaning. */
#pragma once

#include "readers/perfetto/decoder.h"

struct tw_track_event {
    struct tw_perfetto *in;
    struct tw_message message, legacy;
    uint64_t track;
    struct tw_task owner;  /* Of the track. */
    struct tw_task writer; /* The thread that it is on, or else that wrote it. */
    bool is_on_thread;
    tw_name name, category;
    size_t index; /* Of the event in the batch, which moves as more are added. */
};

static inline struct tw_event *tw_event_of(const struct tw_track_event *read)
{
    return &read->in->batch->events.items[read->index];
}

/* Adds a further meaning of the event, on the thread of `who`. */
static inline struct tw_event *tw_derive(const struct tw_track_event *read, enum tw_event_kind kind,
                                         struct tw_task who)
{
    struct tw_event *event = tw_batch_add_derived(read->in->batch, kind);

    tw_place_event(read->in, event, who);
    return event;
}

/* Adds a step of a flow that the event carries. */
void tw_derive_flow(const struct tw_track_event *read, enum tw_flow_step step, tw_name scope,
                    uint64_t id);

/* counters.c: the event's own value and those that come with it. It adds the last of the event's
 * fields, and then further events. */
void tw_read_counters(const struct tw_track_event *read, bool is_counter);

/* Fills in the counters of the sequence's `usual`. */
void tw_find_usual_counters(struct tw_perfetto *in);

/* As tw_read_counters(), for an event that is no counter, on its sequence's usual track. It has
 * these slots free. */
void tw_read_usual_counters(const struct tw_track_event *read, unsigned free);

/* legacy.c: what the phases and ids of the JSON format mean. The first sets the event's kind, for
 * phases that no type stands for, and the second adds further events. */
void tw_read_legacy_phase(const struct tw_track_event *read, char phase);
void tw_derive_legacy(const struct tw_track_event *read, char phase);

enum {
    TW_LEGACY_NAME_ID = 1,
    TW_LEGACY_PHASE = 2,
    TW_LEGACY_INSTANT_SCOPE = 14,
    TW_LEGACY_PID = 18,
    TW_LEGACY_TID = 19,
};
