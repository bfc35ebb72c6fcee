/* Numbers of any width up to 63 bits, side by side, written and read without branches. */
#pragma once

#include "base/hash.h"
#include "base/macros.h"

enum { TW_WORD_BITS = 64, TW_WORD_BYTES = 8 };

static inline size_t tw_bits_size(size_t count, unsigned bits)
{
    return (count * bits + 7) / 8;
}

/* Start with only `to` set. It needs a word of room beyond the last bit. */
struct tw_bit_writer {
    uint8_t *to;
    uint64_t word;
    unsigned used; /* Below 8. */
};

static inline void tw_bits_put_short(struct tw_bit_writer *writer, uint64_t value, unsigned bits)
{
    writer->word |= (value & ((UINT64_C(1) << bits) - 1)) << writer->used;
    writer->used += bits;
    tw_store64(writer->to, writer->word);
    writer->to += writer->used / 8;
    writer->word >>= writer->used & ~7U;
    writer->used %= 8;
}

static inline void tw_bits_put(struct tw_bit_writer *writer, uint64_t value, unsigned bits)
{
    if (TW_UNLIKELY(bits > 56)) {
        tw_bits_put_short(writer, value, 32);
        value >>= 32;
        bits -= 32;
    }
    tw_bits_put_short(writer, value, bits);
}

/* The word at a byte offset. Bytes past the end read as zeros. */
static inline uint64_t tw_bits_word(struct tw_str bytes, size_t at)
{
    uint64_t word = 0;

    if (!TW_UNLIKELY(at + TW_WORD_BYTES > bytes.size))
        return tw_load64(bytes.data + at);
    for (size_t i = bytes.size; i > at; i--)
        word = word << 8 | (uint8_t)bytes.data[i - 1];
    return word;
}

static inline uint64_t tw_bits_at(struct tw_str bytes, size_t index, unsigned bits)
{
    size_t bit = index * bits;
    uint64_t word = tw_bits_word(bytes, bit / 8) >> bit % 8;

    if (TW_UNLIKELY(bits + bit % 8 > TW_WORD_BITS))
        word |= tw_bits_word(bytes, bit / 8 + TW_WORD_BYTES) << 1 << (TW_WORD_BITS - 1 - bit % 8);
    return word & ((UINT64_C(1) << bits) - 1);
}
