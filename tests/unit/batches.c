#include "tests/unit/batches.h"

#include "base/event/fields.h"
#include "tests/unit/support.h"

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
            tw_buffer_add_byte(out, field.type);
            tw_field_format(&field, out);
        }
    }
    tw_notes_encode(&batch->notes, out);
    tw_buffer_add_varint(out, batch->lines);
}

static void print_around(const struct tw_buffer *description, size_t at)
{
    enum { REACH = 70 };

    for (size_t i = at - TW_MIN(at, REACH); i < TW_MIN(at + REACH, description->size); i++) {
        uint8_t byte = description->data[i];

        print_error(byte >= ' ' && byte <= '~' ? "%s%c" : "%s<%x>", i == at ? " ==> " : "", byte);
    }
    print_error("\n");
}

void tw_test_assert_same_description(const struct tw_buffer *one, const struct tw_buffer *other)
{
    size_t at = 0;

    while (at < TW_MIN(one->size, other->size) && one->data[at] == other->data[at])
        at++;
    if (at == one->size && at == other->size)
        return;
    print_around(one, at);
    print_around(other, at);
    fail();
}
