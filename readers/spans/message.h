/* Walks a protobuf message in either of its encodings, binary or JSON, so that OTLP is decoded
 * once. In JSON, a member's name gives its number, and an array gives its elements one by one. */
#pragma once

#include "base/text/json_scanner.h"
#include "readers/common/protobuf.h"

/* JSON's names for a message's fields, by their numbers. */
struct tw_field_names {
    struct tw_str of[17];
};

struct tw_message_cursor {
    const struct tw_field_names *names; /* NULL in binary. */
    struct tw_wire wire;
    struct tw_scanner members, elements;

    /* The field in hand. In binary, a number is in `wire.value`, and bytes are a STRING. */
    uint32_t number;
    struct tw_token token;
};

/* A fault ends the walk, and sets `*malformed`. */
struct tw_message_cursor tw_message_cursor_of(struct tw_str bytes, bool is_binary,
                                              const struct tw_field_names *names, bool *malformed);

/* The message in the field in hand. */
struct tw_message_cursor tw_message_cursor_enter(const struct tw_message_cursor *cursor,
                                                 const struct tw_field_names *names);

bool tw_message_cursor_next(struct tw_message_cursor *cursor);

/* JSON has 64-bit numbers in strings. */
bool tw_message_cursor_integer(const struct tw_message_cursor *cursor, int64_t *value);
