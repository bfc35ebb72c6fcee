/* A hash table from a pair of integers to a non-zero index. A zeroed one is empty.
 * It cannot be iterated, because its order differs between runs. */
#pragma once

#include "base/hash.h"
#include "base/macros.h"

struct tw_map_slot {
    uint64_t a, b;
    uint32_t value; /* 0 in a free slot. */
};

struct tw_map {
    struct tw_map_slot *slots;
    size_t count, mask;
};

void tw_map_free(struct tw_map *map);
void tw_map_clear(struct tw_map *map); /* Keeps the memory, unless it was mostly unused. */

/* Adds or replaces. A `value` of 0 removes the key. False if memory ran out. */
TW_NODISCARD bool tw_map_put(struct tw_map *map, uint64_t a, uint64_t b, uint32_t value);
void tw_map_remove(struct tw_map *map, uint64_t a, uint64_t b);

/* The slot that holds the key, or the free one where it would go. `slots` must be allocated. */
static inline struct tw_map_slot *tw_map_probe(const struct tw_map *map, uint64_t a, uint64_t b)
{
    for (size_t at = tw_hash_pair(a, b, tw_hash_table_seed);; at++) {
        struct tw_map_slot *slot = &map->slots[at & map->mask];

        if (!slot->value || (slot->a == a && slot->b == b))
            return slot;
    }
}

static inline void tw_map_prefetch(const struct tw_map *map, uint64_t a, uint64_t b)
{
    if (map->slots)
        tw_prefetch_item(&map->slots[tw_hash_pair(a, b, tw_hash_table_seed) & map->mask]);
}

/* The value, or 0. */
static inline uint32_t tw_map_get(const struct tw_map *map, uint64_t a, uint64_t b)
{
    return map->slots ? tw_map_probe(map, a, b)->value : 0;
}
