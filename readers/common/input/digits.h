/* Converts runs of digits in vectors, for the fast paths in AVX2. Sixteen bytes must be readable.
 */
#pragma once

#include "base/assert.h"
#include "base/macros.h"
#include "base/vectors.h"

#ifdef __x86_64__

/* Make these once, outside the loop: GCC 12 would rebuild plain constants for each number. */
struct tw_digit_constants {
    __m128i zeros, above_nine;
};

TW_INLINED struct tw_digit_constants tw_digit_constants(void)
{
    struct tw_digit_constants constants = { _mm_set1_epi8('0'), _mm_set1_epi8(0x80 - 10) };

    __asm__("" : "+x"(constants.zeros), "+x"(constants.above_nine));
    return constants;
}

/* Takes 1 to `most` digits, at most 15, and returns how many; otherwise 0. */
TW_INLINED size_t tw_take_digits(struct tw_digit_constants constants, const char **at, size_t most,
                                 int64_t *value)
{
    TW_ASSERT(most >= 1 && most <= 15);
    /* The 16 entries from to_end[n] on are a shuffle that moves the first n lanes to the end of the
     * vector, and zeroes the others. */
    static const int8_t to_end[32] = { -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1,
                                       -1, -1, -1, -1, -1, 0,  1,  2,  3,  4,  5,
                                       6,  7,  8,  9,  10, 11, 12, 13, 14, 15 };
    const bool is_short = most <= 8; /* Such a number needs only the first 8 lanes. */
    __m128i digits = _mm_sub_epi8(_mm_loadu_si128((const __m128i *)*at), constants.zeros);
    size_t count =
        _tzcnt_u64((unsigned)_mm_movemask_epi8(_mm_adds_epu8(digits, constants.above_nine)));

    if (TW_UNLIKELY(count - 1 >= most))
        return 0;
    const int8_t *shuffle = &to_end[count + (is_short ? 8 : 0)];

    digits = _mm_shuffle_epi8(digits, _mm_loadu_si128((const __m128i *)shuffle));
    __m128i twos = _mm_maddubs_epi16(digits, _mm_set1_epi16(1 << 8 | 10));
    __m128i fours = _mm_madd_epi16(twos, _mm_set1_epi32(1 << 16 | 100));
    uint64_t eights = (uint64_t)_mm_cvtsi128_si64(
        _mm_madd_epi16(_mm_packus_epi32(fours, fours), _mm_set1_epi32(1 << 16 | 10000)));

    *value = is_short ? (int64_t)(uint32_t)eights
                      : (int64_t)((eights & UINT32_MAX) * 100000000 + (eights >> 32));
    *at += count;
    return count;
}

#endif
