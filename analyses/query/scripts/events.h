/* A trace's events as scripts see them: the source's records, filtered by name, kind, CPU and time.
 * Use from one thread at a time. */
#pragma once

#include "base/event/fields.h"
#include "storage/events/events.h"

/* Where an event is. It stays valid, so a script can keep any event at no cost. */
struct tw_event_place {
    uint32_t block, at;
};

struct tw_script_event {
    const struct tw_batch *batch;
    const struct tw_event *record;
    /* What it means: the record itself, or the event that a reader derived from it. */
    const struct tw_batch *meaning_batch;
    const struct tw_event *meaning;
};

enum { TW_MAX_FILTER_NAMES = 64 };

struct tw_event_filter {
    struct tw_str names[TW_MAX_FILTER_NAMES]; /* With none, all pass. */
    size_t name_count;
    uint64_t kinds; /* A bit for each enum tw_event_kind. With none, all pass. */
    bool picks_cpus;
    uint64_t cpus[TW_MAX_CPUS / 64]; /* A bit for each. */
    struct tw_range range;
    /* For tw_script_events_find(): which of one block's names are wanted. Start it zeroed. */
    struct {
        uint32_t block; /* Plus one. */
        uint32_t count;
        tw_name names[TW_MAX_FILTER_NAMES];
    } found;
};

/* One that cannot exist is taken as one that has no events. */
void tw_filter_add_cpu(struct tw_event_filter *filter, int64_t cpu);

struct tw_script_events;

/* It borrows the store and its index. With `reads_ahead`, a thread decodes the next block. */
struct tw_script_events *tw_script_events_create(struct tw_store *store,
                                                 const struct tw_event_index *index,
                                                 bool reads_ahead, struct tw_error *err);
void tw_script_events_destroy(struct tw_script_events *events); /* Accepts NULL. */

/* Where to start looking for the events at or after a time. */
struct tw_event_place tw_script_events_start(const struct tw_event_index *index, int64_t ts_ns);

/* Moves `place` on to the first event that passes, which may be where it is. At TW_STEP_END it
 * is in `end_block`, if that came first, and otherwise past the last block. */
enum tw_step tw_script_events_find(struct tw_script_events *events, struct tw_event_filter *filter,
                                   uint32_t end_block, struct tw_event_place *place,
                                   struct tw_error *err);

/* The event at a place that was found. It is valid until the next call. */
TW_NODISCARD bool tw_script_events_get(struct tw_script_events *events, struct tw_event_place place,
                                       struct tw_script_event *event, struct tw_error *err);
