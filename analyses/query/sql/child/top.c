#include "analyses/query/sql/child/top.h"

static void sift_down(tw_sql_top_keys *heap, size_t at)
{
    int64_t *keys = heap->items;

    for (size_t child; (child = 2 * at + 1) < heap->count; at = child) {
        child += child + 1 < heap->count && keys[child + 1] < keys[child];
        if (keys[at] <= keys[child])
            return;
        int64_t key = keys[at];

        keys[at] = keys[child];
        keys[child] = key;
    }
}

void tw_sql_top_add(tw_sql_top_keys *heap, const struct tw_sql_custom *custom, unsigned column,
                    int64_t key, struct tw_sql_scan *scan)
{
    key = custom->is_descending ? key : ~key; /* So that higher is better. */
    if (heap->count == custom->top_rows) {
        heap->items[0] = TW_MAX(heap->items[0], key);
        sift_down(heap, 0);
    } else if (!tw_array_push(heap, key) || heap->count < custom->top_rows) {
        return;
    } else {
        for (size_t at = heap->count / 2; at-- > 0;)
            sift_down(heap, at);
    }
    tw_sql_scan_narrow(scan, custom->is_descending
                                 ? (struct tw_sql_bound){ column, heap->items[0], INT64_MAX }
                                 : (struct tw_sql_bound){ column, INT64_MIN, ~heap->items[0] });
}
