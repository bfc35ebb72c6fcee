/* A fast 64-bit hash, not for secrets. Inline, because interning a short name is mostly this. */
#pragma once

#include <endian.h>
#include <stdint.h>

#include "base/str.h"

__extension__ typedef unsigned __int128 tw_u128;

/* Stored checksums and folder names use this seed, so its results must never change. */
#define TW_HASH_STABLE UINT64_C(0x9e3779b97f4a7c15)

/* Random for each process. Tables use it, so that no file can be made to collide in them. */
extern uint64_t tw_hash_table_seed;

/* Whether an open-addressed table must grow before it takes another item. While it fits in the
 * cache it is kept sparse, since each collision costs a mispredicted branch. */
static inline bool tw_table_is_crowded(size_t count, size_t slot_mask)
{
    enum { CACHED_SLOTS = 1 << 13 };

    return count * (slot_mask + 1 < CACHED_SLOTS ? 8 : 2) >= slot_mask;
}

static inline uint64_t tw_hash_pair(uint64_t a, uint64_t b, uint64_t seed)
{
    tw_u128 product = (tw_u128)(a ^ seed) * (b ^ (seed * UINT64_C(0xd6e8feb86659fd93)));
    uint64_t folded = (uint64_t)product ^ (uint64_t)(product >> 64);

    return folded ^ (folded >> 29);
}

static inline uint64_t tw_load64(const char *from)
{
    uint64_t word;

    memcpy(&word, from, sizeof word);
    return le64toh(word);
}

static inline void tw_store64(uint8_t *to, uint64_t word)
{
    word = htole64(word);
    memcpy(to, &word, sizeof word);
}

static inline uint64_t tw_load32(const char *from)
{
    uint32_t word;

    memcpy(&word, from, sizeof word);
    return le32toh(word);
}

/* As tw_str_equal(). Most names are so short that a few loads beat a call to memcmp(). */
static inline bool tw_same_name(struct tw_str a, struct tw_str b)
{
    if (a.size != b.size || a.size < 4 || a.size > 32)
        return tw_str_equal(a, b);
    if (a.size < 8)
        return tw_load32(a.data) == tw_load32(b.data) &&
               tw_load32(tw_str_end(a) - 4) == tw_load32(tw_str_end(b) - 4);
    size_t last = a.size - 8;
    size_t second = last < 8 ? last : 8;
    size_t third = last < 16 ? last : 16;

    return !((tw_load64(a.data) ^ tw_load64(b.data)) |
             (tw_load64(a.data + second) ^ tw_load64(b.data + second)) |
             (tw_load64(a.data + third) ^ tw_load64(b.data + third)) |
             (tw_load64(a.data + last) ^ tw_load64(b.data + last)));
}

static inline uint64_t tw_hash(struct tw_str text, uint64_t seed)
{
    const char *at = text.data;
    uint64_t state = text.size * UINT64_C(0xa0761d6478bd642f);
    uint64_t first = 0;
    uint64_t last = 0;

    if (text.size >= 8) {
        const char *end = tw_str_end(text);

        for (; end - at > 16; at += 16)
            state += tw_hash_pair(tw_load64(at) ^ state, tw_load64(at + 8), seed);
        first = tw_load64(text.size > 16 ? end - 16 : at);
        last = tw_load64(end - 8);
    } else if (text.size >= 4) {
        first = tw_load32(at);
        last = tw_load32(at + text.size - 4);
    } else if (text.size) {
        first = (uint64_t)(uint8_t)at[0] << 8 | (uint8_t)at[text.size / 2];
        last = (uint8_t)at[text.size - 1];
    }
    return state + tw_hash_pair(first ^ state, last, seed);
}
