#include "base/radix_sort.h"

#include <stdbool.h>

#include "base/macros.h"

enum { DIGIT_BITS = 11, DIGIT_VALUES = 1 << DIGIT_BITS };

static inline size_t digit_of(struct tw_keyed item, uint64_t lowest, unsigned shift)
{
    return ((uint64_t)item.key - lowest) >> shift & (DIGIT_VALUES - 1);
}

struct tw_keyed *tw_radix_sort(struct tw_keyed *items, struct tw_keyed *spare, size_t count)
{
    int64_t lowest = INT64_MAX;
    int64_t highest = INT64_MIN;
    bool is_sorted = true;

    for (size_t i = 0; i < count; i++) {
        is_sorted &= items[i].key >= highest;
        lowest = TW_MIN(lowest, items[i].key);
        highest = TW_MAX(highest, items[i].key);
    }
    const uint64_t range = is_sorted ? 0 : (uint64_t)highest - (uint64_t)lowest;

    for (unsigned shift = 0; shift < 64 && range >> shift; shift += DIGIT_BITS) {
        size_t ends[DIGIT_VALUES] = { 0 };
        struct tw_keyed *sorted = spare;

        for (size_t i = 0; i < count; i++)
            ends[digit_of(items[i], (uint64_t)lowest, shift)]++;
        for (size_t digit = 1; digit < DIGIT_VALUES; digit++)
            ends[digit] += ends[digit - 1];
        for (size_t i = count; i-- > 0;)
            sorted[--ends[digit_of(items[i], (uint64_t)lowest, shift)]] = items[i];
        spare = items;
        items = sorted;
    }
    return items;
}
