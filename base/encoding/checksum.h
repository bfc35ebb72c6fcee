/* The checksum of a stored block: like tw_hash(), but faster on long input. Its results are stored,
 * and so must never change. */
#pragma once

#include "base/hash.h"

/* Four sums run side by side, since each step waits for a multiplication. */
static inline uint64_t tw_checksum(struct tw_str bytes)
{
    enum { SUMS = 4, STEP_BYTES = 16, ROUND_BYTES = SUMS * STEP_BYTES };
    uint64_t sums[SUMS] = { 0 };
    size_t at = 0;

    for (; at + ROUND_BYTES <= bytes.size; at += ROUND_BYTES) {
#pragma GCC unroll 4
        for (size_t i = 0; i < SUMS; i++) {
            const char *step = bytes.data + at + i * STEP_BYTES;

            sums[i] += tw_hash_pair(tw_load64(step) ^ sums[i], tw_load64(step + 8), TW_HASH_STABLE);
        }
    }
    uint64_t total = tw_hash(tw_str_skip(bytes, at), TW_HASH_STABLE) + at;

    for (size_t i = 0; i < SUMS; i++)
        total += tw_hash_pair(total, sums[i], TW_HASH_STABLE);
    return total;
}
