/* Keeps an event's first fields in slots that its kind leaves free (see base/event/fields.h). A
 * slot is packed as a number, where an added field is copied and compressed with its name. */
#pragma once

#include "base/event/fields.h"

/* A set of slots. */
#define TW_NAME_SLOT(number) (1U << (number))
#define TW_NUMBER_SLOT(number) (1U << (TW_EVENT_NAME_SLOTS + (number)))
enum {
    TW_NAME_SLOTS = (1 << TW_EVENT_NAME_SLOTS) - 1,
    TW_NUMBER_SLOTS = ((1 << TW_EVENT_NUMBER_SLOTS) - 1) << TW_EVENT_NAME_SLOTS,
};

enum { TW_LAYOUT_STEP_BITS = 8, TW_LONGEST_LAYOUT_KEY = 52 };

/* Remembers which layout follows from another and one more field. It serves one batch, and starts
 * zeroed. */
struct tw_layouts {
    struct tw_layout_step {
        tw_name from, to; /* `to` is TW_NO_NAME if no layout can spell the key. */
        uint16_t source;
        uint16_t key_size;
        char key[TW_LONGEST_LAYOUT_KEY];
    } steps[1 << TW_LAYOUT_STEP_BITS];
};

/* For tw_layout_extend(). */
TW_RARE void tw_layout_learn(struct tw_layout_step *step, struct tw_batch *batch, tw_name from,
                             struct tw_str key, uint16_t source);

/* Lists one more field in the layout of `event`, which has no added fields yet. Its source is two
 * letters, such as 'n' and '2'. False if no layout can spell the key. */
static inline bool tw_layout_extend(struct tw_layouts *layouts, struct tw_batch *batch,
                                    struct tw_event *event, struct tw_str key, char first,
                                    char second)
{
    if (key.size - 1 >= TW_LONGEST_LAYOUT_KEY)
        return false;
    const uint16_t source = (uint16_t)((uint8_t)first << 8 | (uint8_t)second);
    const uint64_t mix = (uint64_t)event->layout << 40 | (uint64_t)source << 24 | key.size << 16 |
                         (uint8_t)key.data[0] << 8 | (uint8_t)key.data[key.size - 1];
    struct tw_layout_step *step =
        &layouts->steps[mix * TW_HASH_STABLE >> (64 - TW_LAYOUT_STEP_BITS)];

    if (TW_UNLIKELY(step->from != event->layout || step->source != source ||
                    !tw_same_name((struct tw_str){ step->key, step->key_size }, key)))
        tw_layout_learn(step, batch, event->layout, key, source);
    if (step->to)
        event->layout = step->to;
    return step->to;
}

/* Each of these gives the batch's last event its next field in the lowest fitting one of the
 * `*free` slots, and takes that out of the set. If there is none, or a field has been added
 * already, they do nothing and return false. */

static inline bool tw_layout_put_integer(struct tw_layouts *layouts, struct tw_batch *batch,
                                         struct tw_event *event, unsigned *free, struct tw_str key,
                                         int64_t value)
{
    if (!(*free & TW_NUMBER_SLOTS) || event->fields_size)
        return false;
    int slot = __builtin_ctz(*free >> TW_EVENT_NAME_SLOTS);

    if (!tw_layout_extend(layouts, batch, event, key, 'n', (char)('0' + slot)))
        return false;
    *free ^= TW_NUMBER_SLOT(slot);
    event->slot.number[slot] = value;
    return true;
}

/* The caller then sets the slot that is returned, which is NULL for false. */
static inline tw_name *tw_layout_put_name(struct tw_layouts *layouts, struct tw_batch *batch,
                                          struct tw_event *event, unsigned *free, struct tw_str key)
{
    if (!(*free & TW_NAME_SLOTS) || event->fields_size)
        return NULL;
    int slot = __builtin_ctz(*free);

    if (!tw_layout_extend(layouts, batch, event, key, 's', (char)('0' + slot)))
        return NULL;
    *free ^= TW_NAME_SLOT(slot);
    return &event->slot.name[slot];
}

/* Puts a field in a slot if it can, and otherwise adds it. Its text must not lie in the batch. */
static inline void tw_layout_put(struct tw_layouts *layouts, struct tw_batch *batch,
                                 struct tw_event *event, unsigned *free,
                                 const struct tw_field *field)
{
    tw_name *slot = field->type == TW_FIELD_TEXT
                        ? tw_layout_put_name(layouts, batch, event, free, field->name)
                        : NULL;

    if (slot)
        *slot = tw_batch_intern(batch, field->text);
    else if (field->type != TW_FIELD_INTEGER ||
             !tw_layout_put_integer(layouts, batch, event, free, field->name, field->integer))
        tw_fields_add(batch, field);
}
