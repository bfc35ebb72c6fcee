#include "readers/ctf/metadata/ranges.h"

#include <stdlib.h>

enum { SORTING_STEPS = 16 }; /* For each range. */

static int by_low(const void *a, const void *b)
{
    return TW_COMPARE(((const struct tw_ctf_range *)a)->low, ((const struct tw_ctf_range *)b)->low);
}

/* Takes ranges in order of `low`, and keeps the parts that have one meaning. `open` is what is left
 * of the range that reaches furthest; all below its `low` is settled. */
static size_t keep_unambiguous(struct tw_ctf_range *ranges, size_t count)
{
    struct tw_ctf_range open = ranges[0];
    size_t kept = 0;

    for (size_t i = 1; i < count; i++) {
        struct tw_ctf_range next = ranges[i];
        uint64_t shared_end = TW_MIN(open.high, next.high);

        if (next.high < open.low)
            continue;
        if (next.meaning == open.meaning && next.low <= open.high) {
            open.high = TW_MAX(open.high, next.high);
            continue;
        }
        if (next.low > open.low && open.low <= open.high)
            ranges[kept++] =
                (struct tw_ctf_range){ open.low, TW_MIN(open.high, next.low - 1), open.meaning };
        if (shared_end == UINT64_MAX)
            return kept;
        uint64_t low = TW_MAX(next.low, shared_end + 1);

        if (next.high > open.high)
            open = next;
        open.low = low;
    }
    if (open.low <= open.high)
        ranges[kept++] = open;
    return kept;
}

bool tw_ctf_range_table_build(struct tw_ctf_range_table *table, struct tw_ctf_ranges ranges,
                              bool is_signed, struct tw_ctf_arena *arena, struct tw_error *err)
{
    struct tw_ctf_range *items = tw_ctf_arena_alloc(arena, ranges.count, sizeof *items, err);
    uint64_t bias = (uint64_t)is_signed << 63;
    size_t count = 0;

    if (!items || !tw_ctf_arena_spend(arena, SORTING_STEPS * ranges.count, err))
        return false;
    for (size_t i = 0; i < ranges.count; i++) {
        items[count] = ranges.items[i];
        items[count].low ^= bias;
        items[count].high ^= bias;
        count += items[count].low <= items[count].high;
    }
    qsort(items, count, sizeof *items, by_low);
    *table = (struct tw_ctf_range_table){ items, count ? keep_unambiguous(items, count) : 0, bias };
    return true;
}
