/* How a tracepoint's rule gets at an event's fields: by name among those already added, or by
 * position through a plan. Private to this folder. */
#pragma once

#include "readers/common/linux/plan.h"

/* Every field that a rule asks for. */
enum key {
    KEY_BUF,
    KEY_CALLER,
    KEY_CHILD_COMM,
    KEY_CHILD_PID,
    KEY_CHILD_TID,
    KEY_CLONE_FLAGS,
    KEY_COMM,
    KEY_CPU_ID,
    KEY_DEST_CPU,
    KEY_ID,
    KEY_IO_WAIT,
    KEY_IOWAIT,
    KEY_IRQ,
    KEY_NAME,
    KEY_NEWCOMM,
    KEY_NEXT_COMM,
    KEY_NEXT_PID,
    KEY_NEXT_PRIO,
    KEY_NEXT_TID,
    KEY_PARENT_PID,
    KEY_PARENT_TID,
    KEY_PID,
    KEY_PPID,
    KEY_PREV_COMM,
    KEY_PREV_PID,
    KEY_PREV_PRIO,
    KEY_PREV_STATE,
    KEY_PREV_TID,
    KEY_PRIO,
    KEY_RET,
    KEY_STATE,
    KEY_STATUS,
    KEY_TARGET_CPU,
    KEY_TID,
    KEY_VEC,
    KEY_VECTOR,
    KEY_COUNT
};

_Static_assert((int)KEY_COUNT <= (int)TW_PLAN_MAX_KEYS, "a plan has a position for each key");

extern const char *const tw_key_names[KEY_COUNT];

struct reading {
    const struct tw_tracepoint *tracepoint;
    struct tw_batch *batch;
    struct tw_event *event;
    struct tw_kernel kernel;
    const uint8_t *positions; /* With `fields`; NULL to search the event's own. */
    const struct tw_field *fields;
    const void **destinations; /* While a plan is made: where each key's value was put. */
};

struct tw_tracepoint {
    const char *name; /* A leading or trailing '*' stands for any text. */
    enum tw_event_kind kind;
    uint8_t variant;
    bool (*read)(struct reading *in);
};

/* Applies the rule. If that fails, the event is left of kind OTHER. */
bool tw_reading_run(struct reading *in);

static inline bool find(const struct reading *in, enum key key, struct tw_field *field)
{
    if (!in->positions)
        return tw_fields_find(in->batch, in->event, tw_str_of(tw_key_names[key]), field);
    if (!in->positions[key])
        return false;
    *field = in->fields[in->positions[key] - 1];
    return true;
}

/* A rule must not change a value afterwards: a plan may show that slot as the field. */
static inline void note_slot(const struct reading *in, enum key key, const void *destination)
{
    if (TW_UNLIKELY(in->destinations))
        in->destinations[key] = destination;
}

static inline bool integer(const struct reading *in, enum key key, int64_t *value)
{
    struct tw_field field;

    if (!find(in, key, &field))
        return false;
    if (field.type == TW_FIELD_TEXT)
        return tw_str_take_int(&field.text, value);
    *value = field.integer;
    note_slot(in, key, value);
    return field.type != TW_FIELD_REAL && field.type != TW_FIELD_JSON;
}

/* LTTng says "tid" where the kernel's own tracers say "pid". */
static inline bool either(const struct reading *in, enum key key, enum key other, int64_t *value)
{
    return integer(in, key, value) || integer(in, other, value);
}

static inline void text(const struct reading *in, enum key key, tw_name *name)
{
    struct tw_field field;

    if (!find(in, key, &field)) {
        *name = TW_NO_NAME;
    } else if (field.type == TW_FIELD_TEXT) {
        *name = tw_batch_intern(in->batch, field.text);
        note_slot(in, key, name);
    } else {
        /* In text formats, a thread named "42" reads as a number. */
        struct tw_buffer printed = { 0 };

        tw_field_format(&field, &printed);
        *name = tw_batch_intern(in->batch, tw_buffer_str(&printed));
        tw_buffer_free(&printed);
    }
}
