/* Turns rows of 32-bit words into columns and back, four by four. */
#pragma once

#include <stdint.h>

enum { TW_QUAD = 4 };

typedef uint32_t tw_quad __attribute__((vector_size(TW_QUAD * 4), aligned(4), may_alias));

#ifdef __clang__
#define TW_SHUFFLE(a, b, ...) __builtin_shufflevector(a, b, __VA_ARGS__)
#else
#define TW_SHUFFLE(a, b, ...) __builtin_shuffle(a, b, (tw_quad){ __VA_ARGS__ })
#endif

/* Word j of `from[i]` becomes word i of `to[j]`. */
static inline void tw_transpose(const tw_quad *const from[TW_QUAD], tw_quad *const to[TW_QUAD])
{
    const tw_quad a = *from[0], b = *from[1], c = *from[2], d = *from[3];
    const tw_quad ab_low = TW_SHUFFLE(a, b, 0, 4, 1, 5), ab_high = TW_SHUFFLE(a, b, 2, 6, 3, 7);
    const tw_quad cd_low = TW_SHUFFLE(c, d, 0, 4, 1, 5), cd_high = TW_SHUFFLE(c, d, 2, 6, 3, 7);

    *to[0] = TW_SHUFFLE(ab_low, cd_low, 0, 1, 4, 5);
    *to[1] = TW_SHUFFLE(ab_low, cd_low, 2, 3, 6, 7);
    *to[2] = TW_SHUFFLE(ab_high, cd_high, 0, 1, 4, 5);
    *to[3] = TW_SHUFFLE(ab_high, cd_high, 2, 3, 6, 7);
}
