/* An event's own fields, as lines of a tooltip. */
#pragma once

#include "analyses/engine/sink.h"
#include "base/event/fields.h"

enum { TW_MAX_DETAILS = 96 };

/* Start with `sink` and `repeat_note` set. */
struct tw_details {
    struct tw_sink *sink;
    const char *repeat_note; /* Follows a key that has been sent before with another value. */
    struct tw_names keys;    /* Those sent. */
    uint64_t value_hashes[TW_MAX_DETAILS + 1]; /* By key. */
    struct tw_buffer key, value;
};

/* Frees it, and fails if memory ran out at any point. */
TW_NODISCARD bool tw_details_finish(struct tw_details *details, struct tw_error *err);

/* Sends one line. Long values are cut, and lines past a screenful are left out. */
void tw_details_add(struct tw_details *details, struct tw_str key, struct tw_str value);

/* A JSON object gives a line for each member, such as "request.size". */
void tw_details_add_field(struct tw_details *details, const struct tw_field *field);
