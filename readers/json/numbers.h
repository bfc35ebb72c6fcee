/* Numbers as JSON spells them. Times stay in decimal, since a double would lose nanoseconds. */
#pragma once

#include "base/str.h"

/* Converts microseconds, with any fraction or exponent. What is below a nanosecond is cut off.
 * False if `text` is no number, or beyond TW_TIME_MAX either way. */
bool tw_micros_to_ns(struct tw_str text, int64_t *ns);

/* True for an integer that prints as `text` again, so not for "007". */
static inline bool tw_plain_integer(struct tw_str text, int64_t *value)
{
    if (!tw_str_to_int(text, value))
        return false;
    return text.size == 1 || text.data[text.data[0] == '-'] != '0';
}

/* True for a decimal fraction of at most 15 digits, which a double holds without loss. */
bool tw_short_real(struct tw_str text, double *value);
