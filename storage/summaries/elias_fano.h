/* Numbers that never fall, in the Elias-Fano code: about two bits each, plus the logarithm of their
 * mean distance. A reader skips ahead by counting bits, without decoding what it passes.
 *
 *   list = first, (last - first) / unit, unit flag, low bits of each, high bits of each in unary
 *
 * The unit is 1000 if all distances allow it, as those of a clock printed in microseconds do. */
#pragma once

#include "base/bits.h"
#include "base/buffer.h"

enum { TW_ELIAS_FANO_VALUES = 1024 };

/* `count` is 1 to TW_ELIAS_FANO_VALUES, and is not stored. The last value is at most INT64_MAX
 * above the first. */
void tw_elias_fano_encode(const int64_t *values, size_t count, struct tw_buffer *out);

/* A cursor at one value of a list. It only moves forward, and borrows the list's bytes. */
struct tw_elias_fano {
    size_t index;
    int64_t value;
    size_t count;
    size_t word_at; /* The word of `highs` that has the present value's bit. */
    uint64_t word;  /* Its later bits. */
    struct tw_str lows, highs;
    int64_t first;
    unsigned unit, low_bits;
};

/* Reads a list from `in`, and moves to its first value. Damaged bytes give wrong values, but are
 * never read out of bounds. */
void tw_elias_fano_open(struct tw_elias_fano *list, struct tw_decoder *in, size_t count);

/* `index` must be below the count, and not below the present one. */
void tw_elias_fano_move_to(struct tw_elias_fano *list, size_t index);

/* Moves on to the first value above `limit`, or else to the last. */
void tw_elias_fano_move_past(struct tw_elias_fano *list, int64_t limit);

/* Takes the next value, whose bit must be the first that is left in `word`. */
static inline void tw_elias_fano_take(struct tw_elias_fano *list)
{
    size_t bit = list->word_at * TW_WORD_BITS +
                 (size_t)__builtin_ctzll(list->word | UINT64_C(1) << (TW_WORD_BITS - 1));
    size_t index = ++list->index;
    uint64_t offset =
        (uint64_t)(bit - index) << list->low_bits | tw_bits_at(list->lows, index, list->low_bits);

    list->word &= list->word - 1;
    list->value = tw_advance(list->first, offset * list->unit);
}

/* Moves to the next value, which must exist. */
static inline void tw_elias_fano_step(struct tw_elias_fano *list)
{
    while (!list->word && list->word_at * TW_WORD_BYTES < list->highs.size)
        list->word = tw_bits_word(list->highs, ++list->word_at * TW_WORD_BYTES);
    tw_elias_fano_take(list);
}
