#include "analyses/query/sql/child/lookup.h"

enum {
    SEEK_ROWS = 256,          /* Passing over this many rows costs about as much as seeking. */
    FINE_STRETCHES = 1 << 20, /* Past it, a key gets only one more for each track. */
    MAX_STRETCHES = 1 << 21,
};

static bool goes_on(const struct tw_sql_lookup *lookup, const struct tw_sql_stretch *last,
                    const struct tw_sql_stretch *row)
{
    return last->track == row->track && (row->last_row - last->last_row <= SEEK_ROWS ||
                                         row->starts.start_ns == last->starts.end_ns ||
                                         lookup->stretches.count >= FINE_STRETCHES);
}

bool tw_sql_lookup_add(struct tw_sql_lookup *lookup, struct tw_sql_stretch row)
{
    uint32_t place = tw_map_get(&lookup->latest, row.key, 0);
    struct tw_sql_stretch *last = place ? &lookup->stretches.items[place - 1] : NULL;

    row.last_row = lookup->rows++;
    if (place && goes_on(lookup, last, &row)) {
        last->last_row = row.last_row;
        last->starts.end_ns = row.starts.end_ns;
        last->end_ns = TW_MAX(last->end_ns, row.end_ns);
        return true;
    }
    if (lookup->stretches.count < MAX_STRETCHES && tw_array_push(&lookup->stretches, row) &&
        tw_map_put(&lookup->latest, row.key, 0, (uint32_t)lookup->stretches.count))
        return true;
    free(lookup->stretches.items);
    tw_map_free(&lookup->latest);
    *lookup = (struct tw_sql_lookup){ .state = TW_LOOKUP_TOO_LARGE };
    return false;
}

static int in_order(const void *left, const void *right)
{
    const struct tw_sql_stretch *a = left;
    const struct tw_sql_stretch *b = right;

    if (a->key != b->key)
        return TW_COMPARE(a->key, b->key);
    if (a->track != b->track)
        return TW_COMPARE(a->track, b->track);
    return TW_COMPARE(a->starts.start_ns, b->starts.start_ns);
}

void tw_sql_lookup_finish(struct tw_sql_lookup *lookup)
{
    if (lookup->state == TW_LOOKUP_TOO_LARGE)
        return;
    tw_map_free(&lookup->latest);
    tw_array_sort(&lookup->stretches, in_order);
    lookup->state = TW_LOOKUP_BUILT;
}

/* How many stretches have a lower key, or with `inclusive` also this one. */
static size_t count_below(const struct tw_sql_lookup *lookup, uint64_t key, bool inclusive)
{
    size_t low = 0;

    for (size_t high = lookup->stretches.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        uint64_t found = lookup->stretches.items[middle].key;

        if (found < key || (inclusive && found == key))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const struct tw_sql_stretch *tw_sql_lookup_find(const struct tw_sql_lookup *lookup, uint64_t key,
                                                size_t *count)
{
    size_t first = count_below(lookup, key, false);

    *count = count_below(lookup, key, true) - first;
    return *count ? &lookup->stretches.items[first] : NULL;
}
