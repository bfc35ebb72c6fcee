/* Numbers as JSON spells them. Times stay in decimal, since a double would lose nanoseconds.
 * All `text` here is a token's: empty, or followed by a scanner's padding. */
#pragma once

#include "base/hash.h"
#include "base/range.h"

/* True if `text` is 1 to 8 digits, which it converts all at once. */
static inline bool tw_few_digits(struct tw_str text, int64_t *value)
{
    const uint64_t each_byte = UINT64_C(0x0101010101010101);

    if (text.size < 1 || text.size > 8)
        return false;
    uint64_t digits = (tw_load64(text.data) ^ '0' * each_byte) << (64 - 8 * text.size);

    if ((digits | (digits + (0x80 - 10) * each_byte)) & 0x80 * each_byte)
        return false;
    digits = (digits * 10 + (digits >> 8)) & UINT64_C(0x00ff00ff00ff00ff);
    digits = (digits * 100 + (digits >> 16)) & UINT64_C(0x0000ffff0000ffff);
    *value = (int64_t)((digits * 10000 + (digits >> 32)) & UINT32_MAX);
    return true;
}

enum { TW_PARTS_PER_NS = 1000000000 };

/* A time with its digits below a nanosecond, which are from 0 to less than TW_PARTS_PER_NS. */
struct tw_fine_time {
    int64_t ns, parts;
};

/* Converts microseconds, with any fraction or exponent. False if `text` is no number, or beyond
 * TW_TIME_MAX either way. */
bool tw_read_micros(struct tw_str text, struct tw_fine_time *time);

/* Cuts off the parts, of which there may be a few nanoseconds' worth. But doubles print 0.3 as
 * 0.29999999999999999, so the last tenth of a nanosecond counts as the next. */
static inline int64_t tw_whole_ns(struct tw_fine_time time)
{
    return time.parts ? time.ns + (time.parts + TW_PARTS_PER_NS / 10 - 1) / TW_PARTS_PER_NS
                      : time.ns;
}

/* The end is cut to nanoseconds, not the duration, so that calls which nest in the file still do.
 * False if it is negative or ends too late. */
static inline bool tw_whole_duration(struct tw_fine_time start, struct tw_fine_time duration,
                                     int64_t *duration_ns)
{
    int64_t start_ns = tw_whole_ns(start);

    *duration_ns = tw_whole_ns(
        (struct tw_fine_time){ start.ns - start_ns + duration.ns, start.parts + duration.parts });
    return duration.ns >= 0 && *duration_ns <= TW_TIME_MAX - start_ns;
}

/* Any number up to TW_TIME_MAX either way, without its fraction. */
bool tw_whole_number(struct tw_str text, int64_t *value);

/* True for an integer that prints as `text` again, so not for "007". */
static inline bool tw_plain_integer(struct tw_str text, int64_t *value)
{
    if (!tw_few_digits(text, value) && !tw_str_to_int(text, value))
        return false;
    return text.size == 1 || text.data[text.data[0] == '-'] != '0';
}

/* True for a decimal fraction of at most 15 digits, which a double holds without loss. */
bool tw_short_real(struct tw_str text, double *value);
