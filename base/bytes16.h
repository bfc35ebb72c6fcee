/* Tests sixteen bytes at once, through the compiler's portable vectors. */
#pragma once

#include <string.h>
#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "base/hash.h"

enum { TW_LANES = 16 };

/* Comparing these gives -1 in the lanes where it holds, and 0 in the others. */
typedef signed char tw_lanes __attribute__((vector_size(TW_LANES)));

static inline tw_lanes tw_lanes_at(const char *from)
{
    tw_lanes lanes;

    memcpy(&lanes, from, sizeof lanes);
    return lanes;
}

/* One bit for each lane of a comparison, the first byte's lowest. */
static inline unsigned tw_lanes_bits(tw_lanes matches)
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
