/* Any field of CTF as one of an event's fields. An array or a structure is JSON, an enumeration is
 * its label where it has exactly one, and an integer of over 64 bits is text in hexadecimal. */
#pragma once

#include <iconv.h>

#include "base/text/json.h"
#include "readers/ctf/decoder/cursor.h"

/* A zeroed one is ready. */
struct tw_ctf_formatter {
    struct tw_json json;   /* Values borrow from it, so they last only until it grows. */
    struct tw_buffer text; /* For one value at a time. */
    iconv_t converters[TW_CTF_ENCODINGS];
};

void tw_ctf_formatter_free(struct tw_ctf_formatter *formatter);

/* Sets all of `value` but its name. */
bool tw_ctf_read_value(struct tw_ctf_cursor *cursor, const struct tw_ctf_field *field,
                       struct tw_ctf_formatter *formatter, struct tw_field *value);
