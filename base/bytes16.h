/* Tests sixteen bytes at once, through the compiler's portable vectors. */
#pragma once

#include <string.h>
#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "base/hash.h"

enum { TW_VECTOR_BYTES = 16 };

/* Comparing these gives -1 in the bytes where it holds, and 0 in the others. */
typedef signed char tw_bytes16 __attribute__((vector_size(TW_VECTOR_BYTES)));

static inline tw_bytes16 tw_bytes16_at(const char *from)
{
    tw_bytes16 bytes;

    memcpy(&bytes, from, sizeof bytes);
    return bytes;
}

/* One bit for each byte of a comparison, the first byte's lowest. */
static inline unsigned tw_bytes16_bits(tw_bytes16 matches)
{
#ifdef __SSE2__
    return (unsigned)_mm_movemask_epi8((__m128i)matches);
#else
    const uint64_t own_bit = UINT64_C(0x8040201008040201);
    const uint64_t sum_bytes = UINT64_C(0x0101010101010101);
    const char *bytes = (const char *)&matches;

    return (unsigned)((tw_load64(bytes) & own_bit) * sum_bytes >> 56 |
                      (tw_load64(bytes + 8) & own_bit) * sum_bytes >> 56 << 8);
#endif
}
