/* A stable sort by integer keys. Its time goes by the number of items and the range of the keys. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct tw_keyed {
    int64_t key;
    size_t place; /* Of what the item stands for. */
};

/* Both arrays have `count` items. Returns whichever of them holds the result. */
struct tw_keyed *tw_radix_sort(struct tw_keyed *items, struct tw_keyed *spare, size_t count);
