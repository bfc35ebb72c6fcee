/* Integers that take as many bytes as varints, but tell their size in the first: by its lowest set
 * bit, or by being zero if a whole word follows. They cost a few more instructions and no branch,
 * so they are for hot numbers whose size cannot be predicted, such as durations. */
#pragma once

#include "base/hash.h"
#include "base/varint.h"

/* Putting and taking touch this many bytes, whatever the value. */
enum { TW_PREFIXED_BYTES = 9 };

/* Returns the end of the value. */
static inline uint8_t *tw_prefixed_put(uint8_t *to, uint64_t value)
{
    unsigned further = (63 ^ (unsigned)__builtin_clzll(value | 1)) * 37 >> 8; /* Divides by 7. */

    if (TW_UNLIKELY(further >= sizeof value)) {
        *to = 0;
        tw_store64(to + 1, value);
        return to + TW_PREFIXED_BYTES;
    }
    tw_store64(to, (value * 2 + 1) << further);
    return to + further + 1;
}

/* Reads with no checks. */
static inline uint64_t tw_prefixed_take(const uint8_t **from)
{
    const char *at = (const char *)*from;
    uint64_t word = tw_load64(at);

    if (TW_UNLIKELY(!(uint8_t)word)) {
        *from += TW_PREFIXED_BYTES;
        return tw_load64(at + 1);
    }
    unsigned size = (unsigned)__builtin_ctzll(word) + 1;

    *from += size;
    return word << (64 - 8 * size) >> (64 - 7 * size);
}

static inline uint64_t tw_decode_prefixed(struct tw_decoder *in)
{
    if (!TW_UNLIKELY(tw_decoder_left(in) < TW_PREFIXED_BYTES))
        return tw_prefixed_take(&in->at);
    uint8_t padded[TW_PREFIXED_BYTES] = { 0 };
    const uint8_t *end = padded;

    for (size_t i = 0; i < tw_decoder_left(in); i++)
        padded[i] = in->at[i];
    uint64_t value = tw_prefixed_take(&end);

    tw_decode_bytes(in, (size_t)(end - padded));
    return in->failed ? 0 : value;
}
