#include "tests/unit/batches.h"

#include "base/event/fields.h"

static void describe_id(const struct tw_batch *batch, int64_t id, bool is_text,
                        struct tw_buffer *out)
{
    if (is_text)
        tw_buffer_add_str(out, tw_batch_text(batch, (tw_name)id));
    else
        tw_buffer_add_varint(out, (uint64_t)id);
}

void tw_test_describe_batch(const struct tw_batch *batch, struct tw_buffer *out)
{
    for (size_t i = 0; i < batch->events.count; i++) {
        const struct tw_event *event = &batch->events.items[i];
        const int64_t numbers[] = { event->ts_ns, event->cpu, event->flags, event->kind,
                                    event->variant };
        struct tw_fields fields = tw_fields_of(batch, event);

        describe_id(batch, event->tid, event->flags & TW_EVENT_TEXT_TID, out);
        describe_id(batch, event->pid, event->flags & TW_EVENT_TEXT_PID, out);
        for (size_t n = 0; n < TW_ARRAY_LEN(numbers); n++)
            tw_buffer_add_varint(out, (uint64_t)numbers[n]);
        for (size_t n = 0; n < TW_EVENT_NUMBER_SLOTS; n++)
            tw_buffer_add_varint(out, (uint64_t)event->slot.number[n]);
        for (size_t n = 0; n < TW_EVENT_NAME_SLOTS; n++)
            tw_buffer_add_str(out, tw_batch_text(batch, event->slot.name[n]));
        tw_buffer_add_str(out, tw_batch_text(batch, event->name));
        tw_buffer_add_str(out, tw_batch_text(batch, event->comm));
        for (struct tw_field field; tw_fields_next(&fields, &field);) {
            tw_buffer_add_str(out, field.name);
            tw_field_format(&field, out);
        }
    }
    tw_notes_encode(&batch->notes, out);
    tw_buffer_add_varint(out, batch->lines);
}
