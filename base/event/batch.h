/* A few thousand events with the names and fields that they refer to. A zeroed batch is empty.
 *
 * A batch is self-contained, so threads fill batches without sharing anything, and one encoding
 * (base/event/batch_codec.h) serves the event store, sorted runs and pipes. Adding never fails on
 * the spot: check tw_batch_check() once the batch is filled. */
#pragma once

#include "base/event/event.h"
#include "base/event/notes.h"

/* Where a producer that is free to choose should end a batch. */
enum { TW_BATCH_EVENTS = 8192, TW_BATCH_BYTES = 1 << 20 };
enum { TW_CONSTANT_BITS = 7 };

struct tw_batch {
    TW_ARRAY(struct tw_event) events;
    struct tw_names names;
    struct tw_buffer fields;
    struct tw_notes notes; /* Line numbers here count from the batch's first line, which is 1. */
    uint64_t lines;        /* How many lines of the source it covers. */
    struct tw_event spare; /* Takes the writes once memory has run out. */
    struct tw_constant {
        const char *text;
        tw_name name;
    } constants[1 << TW_CONSTANT_BITS];
};

void tw_batch_free(struct tw_batch *batch);
void tw_batch_clear(struct tw_batch *batch); /* Keeps the memory. */
TW_NODISCARD bool tw_batch_check(const struct tw_batch *batch, struct tw_error *err);

/* Appends an event of kind OTHER with no thread, CPU or fields, valid until the next is added.
 * The caller makes sure that tw_time_is_valid(ts_ns). */
static inline struct tw_event *tw_batch_add(struct tw_batch *batch, int64_t ts_ns, tw_name name)
{
    struct tw_event *event = &batch->spare;

    if (tw_array_reserve(&batch->events, batch->events.count + 1))
        event = &batch->events.items[batch->events.count++];
    else
        batch->fields.failed = true;
    tw_events_read_ahead(event);
    memset(&event->slot, 0, sizeof event->slot);
    event->ts_ns = ts_ns;
    event->tid = event->pid = TW_NO_ID;
    event->name = name;
    event->comm = event->layout = TW_NO_NAME;
    event->fields_at = (uint32_t)batch->fields.size;
    event->fields_size = event->flags = 0;
    event->cpu = TW_NO_CPU;
    event->kind = TW_EVENT_OTHER;
    event->variant = 0;
    return event;
}

/* Appends a notice or a piece of metadata, which has no time and is not counted. */
struct tw_event *tw_batch_add_untimed(struct tw_batch *batch, enum tw_event_kind kind);

/* Appends a further meaning of the last event, with its time, thread, CPU and name. */
struct tw_event *tw_batch_add_derived(struct tw_batch *batch, enum tw_event_kind kind);

static inline tw_name tw_batch_intern(struct tw_batch *batch, struct tw_str text)
{
    return tw_names_intern(&batch->names, text);
}

/* For tw_batch_constant(), when the text is not in the first of its places. */
TW_RARE tw_name tw_batch_find_constant(struct tw_batch *batch, const char *text, size_t place);

/* Interns text that lives and stays the same for ever, such as a literal, by its address. */
static inline tw_name tw_batch_constant(struct tw_batch *batch, const char *text)
{
    size_t place = (uintptr_t)text * UINT64_C(0x9e3779b97f4a7c15) >> (64 - TW_CONSTANT_BITS);

    return TW_UNLIKELY(batch->constants[place].text != text)
               ? tw_batch_find_constant(batch, text, place)
               : batch->constants[place].name;
}

static inline struct tw_str tw_batch_text(const struct tw_batch *batch, tw_name name)
{
    return tw_names_text(&batch->names, name);
}

static inline size_t tw_batch_text_bytes(const struct tw_batch *batch)
{
    return batch->fields.size + batch->names.bytes.size;
}

static inline bool tw_batch_is_full(const struct tw_batch *batch)
{
    return batch->events.count >= TW_BATCH_EVENTS || tw_batch_text_bytes(batch) >= TW_BATCH_BYTES;
}

struct tw_copy_limits {
    int64_t until_ns;          /* The latest time to copy. */
    size_t events, text_bytes; /* What the batch may grow to. It must not hold more events yet. */
};

/* Appends copies of the events of `from`, from `first` on until a limit is met, and returns how
 * many it has passed. `names` leads from `from` to `batch`. */
size_t tw_batch_copy(struct tw_batch *batch, const struct tw_batch *from, size_t first,
                     struct tw_copy_limits limits, struct tw_name_map *names);

/* Gives each untimed event the time of the next timed one, or else the last, or TW_TIME_MIN. */
void tw_batch_place_untimed(struct tw_batch *batch);

/* Sorts by time. The sort is stable, except that among a thread's complete calls with one start
 * the longer goes first, unless a begin or an end of that thread stands between them. Paired begins
 * go after the other begins and ends of their thread or id at that instant, the longer first. */
TW_NODISCARD bool tw_batch_sort(struct tw_batch *batch, struct tw_error *err);
