/* Reads the parts of a layout, whose form is told in fields.h. */
#pragma once

#include "base/event/fields.h"

enum tw_layout_source { TW_FROM_NUMBER_SLOT, TW_FROM_NAME_SLOT, TW_FROM_LAYOUT };

struct tw_layout_part {
    struct tw_str name;
    enum tw_layout_source source;
    unsigned slot;
    struct tw_str text; /* If it is from the layout. */
};

static inline struct tw_layout_part tw_layout_take(struct tw_str *layout)
{
    struct tw_str source = tw_str_take_until(layout, ' ');
    const struct tw_str name = tw_str_take_until(&source, '=');
    int64_t slot;

    if (tw_str_take_char(&source, 'n') && tw_str_take_digits(&source, &slot))
        return (struct tw_layout_part){ name, TW_FROM_NUMBER_SLOT, slot % TW_EVENT_NUMBER_SLOTS,
                                        source };
    if (tw_str_take_char(&source, 's') && tw_str_take_digits(&source, &slot))
        return (struct tw_layout_part){ name, TW_FROM_NAME_SLOT, slot % TW_EVENT_NAME_SLOTS,
                                        source };
    tw_str_take_char(&source, '\'');
    return (struct tw_layout_part){ name, TW_FROM_LAYOUT, .text = source };
}

static inline void tw_layout_field(const struct tw_batch *batch, const struct tw_event *event,
                                   const struct tw_layout_part *part, struct tw_field *field)
{
    field->name = part->name;
    field->type = part->source == TW_FROM_NUMBER_SLOT ? TW_FIELD_INTEGER : TW_FIELD_TEXT;
    if (part->source == TW_FROM_NUMBER_SLOT)
        field->integer = event->slot.number[part->slot];
    else if (part->source == TW_FROM_NAME_SLOT)
        field->text = tw_batch_text(batch, event->slot.name[part->slot]);
    else
        field->text = part->text;
}

/* Walks only those of an event's fields that are not in its layout. */
static inline struct tw_fields tw_added_fields_of(const struct tw_batch *batch,
                                                  const struct tw_event *event)
{
    const struct tw_str added = { tw_buffer_str(&batch->fields).data + event->fields_at,
                                  event->fields_size };

    return (struct tw_fields){ batch, event, TW_STR(""), tw_decoder_of(added) };
}
