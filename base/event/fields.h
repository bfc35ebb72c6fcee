/* An event's original fields, as the source named them.
 *
 * A field that the vocabulary already holds costs nothing more: the event's `layout` lists it as
 * NAME=SLOT, with spaces between, where SLOT is s0..s2 for a name slot, n0..n3 for a number slot,
 * or a quote and then the value itself: "comm=s0 pid=n0 ph='B". Others are added one by one. */
#pragma once

#include "base/event/batch.h"

/* Stored in indexes: add at the end. */
enum tw_field_type {
    TW_FIELD_TEXT,
    TW_FIELD_INTEGER,
    TW_FIELD_UNSIGNED,
    TW_FIELD_HEX, /* Unsigned, and shown in hexadecimal. */
    TW_FIELD_REAL,
    TW_FIELD_JSON, /* The source's own JSON text, which may break the standard. */
};

struct tw_field {
    struct tw_str name;
    enum tw_field_type type;
    union {
        struct tw_str text; /* TEXT and JSON. */
        int64_t integer;
        uint64_t bits; /* UNSIGNED and HEX. */
        double real;
    };
};

static inline bool tw_field_holds_text(enum tw_field_type type)
{
    return type == TW_FIELD_TEXT || type == TW_FIELD_JSON;
}

/* These add to the batch's last event. Past 16 MiB for one event, they warn and add nothing. */
void tw_fields_add(struct tw_batch *batch, const struct tw_field *field);
void tw_fields_add_text(struct tw_batch *batch, struct tw_str name, struct tw_str text);
void tw_fields_add_integer(struct tw_batch *batch, struct tw_str name, int64_t value);

/* Walks one event's fields, which borrow from the batch. */
struct tw_fields {
    const struct tw_batch *batch;
    const struct tw_event *event;
    struct tw_str layout;
    struct tw_decoder added;
};

struct tw_fields tw_fields_of(const struct tw_batch *batch, const struct tw_event *event);
bool tw_fields_next(struct tw_fields *fields, struct tw_field *field);

/* Finds the event's first field of this name. */
bool tw_fields_find(const struct tw_batch *batch, const struct tw_event *event,
                    struct tw_str wanted, struct tw_field *field);

/* The name slot in which a layout keeps this field, or -1. */
int tw_layout_name_slot(struct tw_str layout, struct tw_str wanted);

/* The value as a number: also from true and false, and from text whose first word is one, in
 * decimal or after "0x". A real is an integer only if it is whole, and an unsigned number past
 * INT64_MAX keeps its bits. On failure, `*value` is left as it was. */
bool tw_field_to_integer(const struct tw_field *field, int64_t *value);
bool tw_field_to_real(const struct tw_field *field, double *value);

/* Appends the value as a person would read it. */
void tw_field_format(const struct tw_field *field, struct tw_buffer *out);
