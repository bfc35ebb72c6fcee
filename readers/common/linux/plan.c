/* The layout is learned by running the rule once and seeing where it puts each field. */
#include "readers/common/linux/plan.h"

#include <stdio.h>

#include "readers/common/linux/reading.h"

enum { MAX_POSITIONS = 64 };

static void add_to_layout(struct tw_plan *plan, size_t position, const char *name, char table,
                          size_t slot)
{
    size_t length = strlen(plan->layout);

    if (length + strlen(name) + sizeof " =n0" > sizeof plan->layout)
        return;
    snprintf(plan->layout + length, sizeof plan->layout - length, "%s%s=%c%zu", length ? " " : "",
             name, table, slot);
    plan->in_slots |= UINT64_C(1) << position;
}

static void lay_out_field(struct tw_plan *plan, const struct reading *trial, enum key key)
{
    const struct tw_event *event = trial->batch->events.items;
    size_t position = plan->positions[key] - 1U;

    for (size_t slot = 0; slot < TW_EVENT_NAME_SLOTS; slot++) {
        if (trial->destinations[key] == &event->slot.name[slot])
            add_to_layout(plan, position, tw_key_names[key], 's', slot);
    }
    for (size_t slot = 0; slot < TW_EVENT_NUMBER_SLOTS; slot++) {
        if (trial->destinations[key] == &event->slot.number[slot] &&
            trial->fields[position].type == TW_FIELD_INTEGER)
            add_to_layout(plan, position, tw_key_names[key], 'n', slot);
    }
}

static void learn_layout(struct tw_plan *plan, const struct tw_field *fields, size_t count)
{
    struct tw_batch batch = { 0 };
    const void *destinations[KEY_COUNT] = { 0 };
    struct tw_event *event = tw_batch_add(&batch, 0, TW_NO_NAME);
    struct reading trial = { plan->tracepoint, &batch, event,       plan->kernel,
                             plan->positions,  fields, destinations };
    bool ok = batch.events.count && tw_reading_run(&trial);

    for (size_t position = 1; ok && position <= count; position++) {
        for (enum key key = 0; key < KEY_COUNT; key++) {
            if (plan->positions[key] == position)
                lay_out_field(plan, &trial, key);
        }
    }
    tw_batch_free(&batch);
}

void tw_plan_compile(struct tw_plan *plan, const struct tw_tracepoint *tracepoint,
                     struct tw_kernel kernel, const struct tw_field *fields, size_t count)
{
    *plan = (struct tw_plan){ tracepoint, kernel };
    if (!tracepoint)
        return;
    count = TW_MIN(count, MAX_POSITIONS);
    for (enum key key = 0; key < KEY_COUNT; key++) {
        for (size_t i = 0; i < count && !plan->positions[key]; i++) {
            if (tw_str_equal(fields[i].name, tw_str_of(tw_key_names[key])))
                plan->positions[key] = (uint8_t)(i + 1);
        }
    }
    learn_layout(plan, fields, count);
}

static inline void add_fields(struct tw_batch *batch, const struct tw_field *fields, size_t count,
                              uint64_t left_out)
{
    for (size_t i = 0; i < count; i++, left_out >>= 1) {
        if (!(left_out & 1))
            tw_fields_add(batch, &fields[i]);
    }
}

void tw_plan_apply(const struct tw_plan *plan, struct tw_batch *batch,
                   const struct tw_field *fields, size_t count)
{
    add_fields(batch, fields, count, plan->in_slots);
    if (!plan->tracepoint || batch->fields.failed)
        return;
    struct tw_event *event = tw_array_last(&batch->events);
    struct reading in = { plan->tracepoint, batch, event, plan->kernel, plan->positions, fields };

    if (plan->in_slots)
        event->layout = tw_batch_constant(batch, plan->layout);
    if (tw_reading_run(&in))
        return;
    event->layout = TW_NO_NAME;
    add_fields(batch, fields, TW_MIN(count, MAX_POSITIONS), ~plan->in_slots);
    tw_notes_warn(&batch->notes, TW_WARN_MALFORMED_EVENT, 1, TW_TIME(event->ts_ns));
}
