/* For AVX2 code, which is chosen at run time and always has a portable equivalent. */
#pragma once

#include <stdint.h> /* For __GLIBC__. */

/* Compiles a function of plain C, with all that it calls in its file, a second time for processors
 * with AVX2. Builds with a sanitizer have only the first, so that the tests run both. */
#if defined(__x86_64__) && defined(__GLIBC__) && __GNUC__ >= 12 && !defined(__clang__) &&          \
    !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
#define TW_CLONED __attribute__((target_clones("arch=x86-64-v3", "default"), flatten))
#else
#define TW_CLONED
#endif

#ifdef __x86_64__

#include <immintrin.h>
#include <stdbool.h>

#define TW_VECTORED __attribute__((target("avx2,bmi,bmi2")))
#define TW_INLINED TW_VECTORED __attribute__((always_inline)) static inline

static inline bool tw_can_run_vectored(void)
{
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi") &&
           __builtin_cpu_supports("bmi2");
}

TW_INLINED __m256i tw_vector_at(const char *at)
{
    return _mm256_loadu_si256((const __m256i *)at);
}

/* One bit for each of the 32 bytes that is `byte`, the first lowest. */
TW_INLINED unsigned tw_vector_where(__m256i bytes, char byte)
{
    return (unsigned)_mm256_movemask_epi8(_mm256_cmpeq_epi8(bytes, _mm256_set1_epi8(byte)));
}

/* One bit for each of the next 32 bytes in which two texts differ. */
TW_INLINED unsigned tw_vector_differences(const char *one, const char *other)
{
    return ~(unsigned)_mm256_movemask_epi8(
        _mm256_cmpeq_epi8(tw_vector_at(one), tw_vector_at(other)));
}

#endif
