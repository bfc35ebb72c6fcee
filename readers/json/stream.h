/* JSON values outside the event list, which may be of any size, straight from the input. */
#pragma once

#include "readers/common/input/input.h"

enum { TW_STREAM_END = -1 };

/* Passes white space, and gives the byte after it without consuming that, or TW_STREAM_END. */
TW_NODISCARD bool tw_stream_next(struct tw_input *input, int *next, struct tw_error *err);

/* Passes the value that begins at the input. `start` becomes its first `kept_bytes`, padded for a
 * scanner. */
TW_NODISCARD bool tw_stream_pass_value(struct tw_input *input, size_t kept_bytes,
                                       struct tw_buffer *start, struct tw_error *err);

/* A tw_take_text for the inside of a string. It stops before the closing quote. */
TW_NODISCARD bool tw_stream_take_string(struct tw_input *input, size_t size, struct tw_buffer *out,
                                        struct tw_error *err);

/* Passes bytes up to what seems to be the start of an event, or to the end. */
TW_NODISCARD bool tw_stream_find_event(struct tw_input *input, struct tw_error *err);
