#include "base/event/batch.h"

#include "base/vectors.h"

void tw_batch_free(struct tw_batch *batch)
{
    free(batch->events.items);
    tw_names_free(&batch->names);
    tw_buffer_free(&batch->fields);
    tw_notes_free(&batch->notes);
    memset(batch, 0, sizeof *batch);
}

void tw_batch_clear(struct tw_batch *batch)
{
    batch->events.count = 0;
    batch->lines = 0;
    memset(batch->constants, 0, sizeof batch->constants);
    tw_names_clear(&batch->names);
    tw_buffer_clear(&batch->fields);
    tw_notes_free(&batch->notes);
}

bool tw_batch_check(const struct tw_batch *batch, struct tw_error *err)
{
    return tw_buffer_check(&batch->fields, err) && tw_names_check(&batch->names, err) &&
           tw_notes_check(&batch->notes, err);
}

/* Two texts that take turns in one place would each be hashed every time. */
tw_name tw_batch_find_constant(struct tw_batch *batch, const char *text, size_t place)
{
    struct tw_constant *first = &batch->constants[place], *second = &batch->constants[place ^ 1];

    if (second->text == text)
        return second->name;
    if (first->text)
        *second = *first;
    *first = (struct tw_constant){ text, tw_batch_intern(batch, tw_str_of(text)) };
    return first->name;
}

struct tw_event *tw_batch_add_untimed(struct tw_batch *batch, enum tw_event_kind kind)
{
    struct tw_event *event = tw_batch_add(batch, TW_TIME_MIN, TW_NO_NAME);

    event->kind = kind;
    event->flags = TW_EVENT_DERIVED | TW_EVENT_UNTIMED;
    return event;
}

struct tw_event *tw_batch_add_derived(struct tw_batch *batch, enum tw_event_kind kind)
{
    const struct tw_event last =
        batch->events.count ? *tw_array_last(&batch->events) : batch->spare;
    struct tw_event *event = tw_batch_add(batch, last.ts_ns, last.name);

    event->kind = kind;
    event->flags = last.flags | TW_EVENT_DERIVED;
    event->tid = last.tid;
    event->pid = last.pid;
    event->comm = last.comm;
    event->cpu = last.cpu;
    return event;
}

static inline void carry_names(struct tw_event *copy, const struct tw_event *event,
                               struct tw_name_map *names)
{
#pragma GCC unroll 3
    for (size_t i = 0; i < TW_EVENT_NAME_SLOTS; i++)
        copy->slot.name[i] = tw_name_map_get(names, event->slot.name[i]);
    copy->name = tw_name_map_get(names, event->name);
    copy->comm = tw_name_map_get(names, event->comm);
    copy->layout = tw_name_map_get(names, event->layout);
    if (!TW_UNLIKELY(event->flags & (TW_EVENT_TEXT_TID | TW_EVENT_TEXT_PID)))
        return;
    if (event->flags & TW_EVENT_TEXT_TID)
        copy->tid = tw_name_map_get(names, (tw_name)event->tid);
    if (event->flags & TW_EVENT_TEXT_PID)
        copy->pid = tw_name_map_get(names, (tw_name)event->pid);
}

TW_CLONED size_t tw_batch_copy(struct tw_batch *batch, const struct tw_batch *from, size_t first,
                               struct tw_copy_limits limits, struct tw_name_map *names)
{
    size_t most = TW_MIN(from->events.count - first, limits.events - batch->events.count);
    const struct tw_event *event = from->events.items + first;
    const struct tw_event *end = event + most;

    if (!tw_array_reserve(&batch->events, batch->events.count + most)) {
        batch->fields.failed = true;
        return most;
    }
    struct tw_event *copy = batch->events.items + batch->events.count;

    for (; event < end && event->ts_ns <= limits.until_ns &&
           tw_batch_text_bytes(batch) < limits.text_bytes;
         event++, copy++) {
        tw_events_read_ahead(event);
        tw_events_read_ahead(copy);
        tw_event_copy(copy, event);
        carry_names(copy, event, names);
        copy->fields_at = (uint32_t)batch->fields.size;
        if (event->fields_size)
            tw_buffer_add(&batch->fields, from->fields.data + event->fields_at, event->fields_size);
    }
    batch->events.count = (size_t)(copy - batch->events.items);
    return (size_t)(event - from->events.items) - first;
}
