/* Ranges of integers that stand for something: an enumeration's labels, or a variant's options. */
#pragma once

#include "readers/ctf/metadata/arena.h"

#define TW_CTF_NO_MEANING UINT32_MAX

struct tw_ctf_range {
    uint64_t low, high; /* Both included. Negative ones are in two's complement. */
    uint32_t meaning;
};

struct tw_ctf_ranges {
    const struct tw_ctf_range *items;
    size_t count;
};

/* Ranges made ready for a binary search. A zeroed one is empty. */
struct tw_ctf_range_table {
    const struct tw_ctf_range *items; /* In order, apart, and with `bias` applied. */
    size_t count;
    uint64_t bias; /* Flips the sign bit of signed numbers, so that they sort as unsigned ones. */
};

TW_NODISCARD bool tw_ctf_range_table_build(struct tw_ctf_range_table *table,
                                           struct tw_ctf_ranges ranges, bool is_signed,
                                           struct tw_ctf_arena *arena, struct tw_error *err);

/* TW_CTF_NO_MEANING if the value has none, or several. */
static inline uint32_t tw_ctf_range_table_find(const struct tw_ctf_range_table *table,
                                               uint64_t value)
{
    const struct tw_ctf_range *first = table->items;

    value ^= table->bias;
    for (size_t count = table->count; count;) {
        const struct tw_ctf_range *middle = first + (count - 1) / 2;

        if (value < middle->low) {
            count = (count - 1) / 2;
        } else if (value > middle->high) {
            first = middle + 1;
            count /= 2;
        } else {
            return middle->meaning;
        }
    }
    return TW_CTF_NO_MEANING;
}
