#include "base/array.h"

#include <string.h>

#include "base/assert.h"
#include "base/macros.h"

bool tw_array_grow(void *items_pointer, size_t *capacity, size_t wanted, size_t item_bytes)
{
    size_t larger = TW_MAX(wanted, *capacity + *capacity / 2 + 4);
    void *items;

    TW_ASSERT(wanted > *capacity);
    memcpy(&items, items_pointer, sizeof items);
    items = reallocarray(items, larger, item_bytes);
    if (!items)
        return false;
    memcpy(items_pointer, &items, sizeof items);
    *capacity = larger;
    return true;
}

bool tw_array_zero_tail(void *items, size_t *count, size_t wanted, size_t item_bytes)
{
    memset((char *)items + *count * item_bytes, 0, (wanted - *count) * item_bytes);
    *count = wanted;
    return true;
}

void tw_array_close_gap(void *items, size_t *count, size_t at, size_t item_bytes)
{
    char *gap = (char *)items + at * item_bytes;

    TW_ASSERT(at < *count);
    memmove(gap, gap + item_bytes, (--*count - at) * item_bytes);
}
