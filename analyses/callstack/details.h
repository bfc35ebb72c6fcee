/* An event's own fields, as lines of a tooltip. */
#pragma once

#include "analyses/engine/sink.h"
#include "base/fields.h"

/* Start with `sink` set. */
struct tw_details {
    struct tw_sink *sink;
    const char *repeat_note; /* Follows a key that has been sent before. */
    struct tw_names keys;    /* Those sent. */
    struct tw_buffer key, value;
};

/* Frees it, and fails if memory ran out at any point. */
TW_NODISCARD bool tw_details_finish(struct tw_details *details, struct tw_error *err);

/* Sends one line. Long values are cut, and lines past a screenful are left out. */
void tw_details_add(struct tw_details *details, struct tw_str key, struct tw_str value);

/* A JSON object gives a line for each member, such as "args.size". */
void tw_details_add_field(struct tw_details *details, const struct tw_field *field);
