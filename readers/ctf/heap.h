/* Whose turn it is, among streams or files: the earliest, and then the one with the lowest number.
 */
#pragma once

#include "base/assert.h"
#include "base/macros.h"

#include <stdbool.h>

struct tw_ctf_turn {
    int64_t ts_ns;
    size_t number;
};

/* Turns that are in order are a heap. */
struct tw_ctf_heap {
    struct tw_ctf_turn *turns;
    size_t count;
};

static inline bool tw_ctf_is_earlier(struct tw_ctf_turn a, struct tw_ctf_turn b)
{
    return a.ts_ns < b.ts_ns || (a.ts_ns == b.ts_ns && a.number < b.number);
}

static inline void tw_ctf_heap_replace_first(struct tw_ctf_heap *heap, struct tw_ctf_turn turn)
{
    struct tw_ctf_turn *turns = heap->turns;
    size_t at = 0;

    for (size_t child = 1; child < heap->count; at = child, child = 2 * at + 1) {
        child += child + 1 < heap->count && tw_ctf_is_earlier(turns[child + 1], turns[child]);
        if (!tw_ctf_is_earlier(turns[child], turn))
            break;
        turns[at] = turns[child];
    }
    turns[at] = turn;
}

static inline void tw_ctf_heap_drop_first(struct tw_ctf_heap *heap)
{
    TW_ASSERT(heap->count > 0);
    tw_ctf_heap_replace_first(heap, heap->turns[--heap->count]);
}
