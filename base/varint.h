/* LEB128 integers, and a bounds-checked decoder for everything that we store. */
#pragma once

#include <stdint.h>

#include "base/hash.h"
#include "base/macros.h"
#include "base/str.h"

enum { TW_VARINT_MAX_BYTES = 10 };

static inline uint64_t tw_zigzag(int64_t value)
{
    return ((uint64_t)value << 1) ^ (value < 0 ? UINT64_MAX : 0);
}

static inline int64_t tw_unzigzag(uint64_t value)
{
    return (int64_t)((value >> 1) ^ (0 - (value & 1)));
}

/* Returns the end of what it wrote. */
static inline uint8_t *tw_varint_put(uint8_t *to, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        *to++ = (uint8_t)(value | 0x80);
    *to++ = (uint8_t)value;
    return to;
}

/* Adds a stored distance to a time. It wraps, since the distance may be damaged. */
static inline int64_t tw_advance(int64_t from, uint64_t distance)
{
    return (int64_t)((uint64_t)from + distance);
}

/* Reading past the end gives zeros and sets `failed`, so a reader checks once at the end. */
struct tw_decoder {
    const uint8_t *at, *end;
    bool failed;
};

static inline struct tw_decoder tw_decoder_of(struct tw_str bytes)
{
    return (struct tw_decoder){ (const uint8_t *)bytes.data, (const uint8_t *)tw_str_end(bytes),
                                false };
}

static inline size_t tw_decoder_left(const struct tw_decoder *in)
{
    return (size_t)(in->end - in->at);
}

static inline void tw_decoder_fail(struct tw_decoder *in)
{
    in->failed = true;
    in->at = in->end;
}

/* Joins the low seven bits of each byte of `word` into one number. */
static inline uint64_t tw_varint_join(uint64_t word)
{
    word = (word & UINT64_C(0x007f007f007f007f)) | (word & UINT64_C(0x7f007f007f007f00)) >> 1;
    word = (word & UINT64_C(0x00003fff00003fff)) | (word & UINT64_C(0x3fff00003fff0000)) >> 2;
    return (word & UINT32_MAX) | word >> 32 << 28;
}

static inline uint64_t tw_decode_varint(struct tw_decoder *in)
{
    uint64_t value = 0;

    if (in->at < in->end && *in->at < 0x80)
        return *in->at++;
    /* A word at a time, since the end of a loop over its bytes would be mispredicted. */
    uint64_t word =
        tw_decoder_left(in) >= sizeof word ? tw_load64((const char *)in->at) : UINT64_MAX;
    uint64_t ends = ~word & UINT64_MAX / 0xff * 0x80;

    if (!TW_UNLIKELY(!ends)) {
        in->at += __builtin_ctzll(ends) / 8 + 1;
        return tw_varint_join(word & (ends ^ (ends - 1)));
    }
    for (unsigned shift = 0; in->at < in->end && shift < 64; shift += 7) {
        uint8_t byte = *in->at++;

        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
    tw_decoder_fail(in);
    return 0;
}

static inline int64_t tw_decode_signed(struct tw_decoder *in)
{
    return tw_unzigzag(tw_decode_varint(in));
}

/* An index: fails unless it is below `limit`. */
static inline uint32_t tw_decode_below(struct tw_decoder *in, size_t limit)
{
    uint64_t value = tw_decode_varint(in);

    if (TW_UNLIKELY(value >= limit || value > UINT32_MAX)) {
        tw_decoder_fail(in);
        return 0;
    }
    return (uint32_t)value;
}

/* The number of items that follow, each at least a byte, so it is safe to allocate by. */
static inline uint32_t tw_decode_count(struct tw_decoder *in)
{
    return tw_decode_below(in, tw_decoder_left(in));
}

static inline struct tw_str tw_decode_bytes(struct tw_decoder *in, uint64_t size)
{
    if (TW_UNLIKELY(size > tw_decoder_left(in))) {
        tw_decoder_fail(in);
        return TW_STR("");
    }
    in->at += size;
    return (struct tw_str){ (const char *)in->at - size, size };
}

static inline uint8_t tw_decode_byte(struct tw_decoder *in)
{
    return (uint8_t)tw_decode_bytes(in, 1).data[0];
}

static inline struct tw_str tw_decode_sized(struct tw_decoder *in)
{
    return tw_decode_bytes(in, tw_decode_varint(in));
}
