/* Numbers that never fall, in the Elias-Fano code: about two bits each, plus the logarithm of their
 * mean distance. A reader skips ahead by counting bits, without decoding what it passes.
 *
 *   list = first, (last - first) / unit, unit flag, low bits of each, high bits of each in unary
 *
 * The unit is 1000 if all distances allow it, as those of a clock printed in microseconds do. */
#pragma once

#include "base/buffer.h"

/* `count` is 1 or more, and is not stored. The last value is at most INT64_MAX above the first. */
void tw_ascending_encode(const int64_t *values, size_t count, struct tw_buffer *out);

/* Stands on one value of a list, and only moves forward. It borrows the list's bytes. */
struct tw_ascending {
    size_t index;
    int64_t value;
    size_t count, bit;
    struct tw_str lows, highs;
    int64_t first;
    unsigned unit, low_bits;
};

/* Takes a list from `in`, and stands on its first value. Damage gives wrong values, safely. */
void tw_ascending_open(struct tw_ascending *list, struct tw_decoder *in, size_t count);

/* `index` must be below the count, and not below the present one. */
void tw_ascending_move_to(struct tw_ascending *list, size_t index);

/* Moves on to the first value above `limit`, or else to the last. */
void tw_ascending_move_past(struct tw_ascending *list, int64_t limit);

/* Numbers of `bits` bits each (up to 63), side by side. */
void tw_bits_encode(const int64_t *values, size_t count, unsigned bits, struct tw_buffer *out);
uint64_t tw_bits_at(struct tw_str bytes, size_t index, unsigned bits);

static inline size_t tw_bits_size(size_t count, unsigned bits)
{
    return (count * bits + 7) / 8;
}
