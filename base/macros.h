/* Compiler attributes and the few macros that every layer uses. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define TW_NODISCARD __attribute__((warn_unused_result))
#define TW_PRINTF(format_at, first_at) __attribute__((format(printf, format_at, first_at)))
#define TW_UNLIKELY(condition) __builtin_expect(!!(condition), 0)

/* A hot function has all that it calls inlined, across files too, unless that is marked rare. */
#define TW_HOT __attribute__((flatten))
#define TW_RARE __attribute__((noinline))

#define TW_ARRAY_LEN(array) (sizeof(array) / sizeof((array)[0]))
#define TW_MIN(a, b) ((a) < (b) ? (a) : (b))
#define TW_MAX(a, b) ((a) > (b) ? (a) : (b))
#define TW_COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

#define TW_KIB(count) ((size_t)(count) << 10)
#define TW_MIB(count) ((size_t)(count) << 20)

enum { TW_CACHE_LINE_BYTES = 64, TW_HUGE_PAGE_BYTES = 2 << 20 };

/* Starts loading an address, which may be any. The empty statement keeps GCC from dropping a
 * function that does nothing else. */
static inline void tw_prefetch(const void *address)
{
    __builtin_prefetch(address);
    __asm__ volatile("");
}

/* The same for what lies so many bytes further, which may be past the end of an array. */
static inline void tw_prefetch_beyond(const void *address, size_t bytes)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): a pointer may not be moved there. */
    tw_prefetch((const void *)((uintptr_t)address + bytes));
}

/* For one byte or more, wherever they lie among the lines of the cache. */
static inline void tw_prefetch_all(const void *address, size_t bytes)
{
    for (size_t at = 0; at + 1 < bytes; at += TW_CACHE_LINE_BYTES)
        tw_prefetch_beyond(address, at);
    tw_prefetch_beyond(address, bytes - 1);
}

#define tw_prefetch_item(item) tw_prefetch_all(item, sizeof *(item))
