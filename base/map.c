#include "base/map.h"

#include <stdlib.h>

#include "base/assert.h"

void tw_map_free(struct tw_map *map)
{
    free(map->slots);
    *map = (struct tw_map){ 0 };
}

void tw_map_clear(struct tw_map *map)
{
    enum { MOST_SLOTS_PER_ITEM = 32 };

    if (map->mask / MOST_SLOTS_PER_ITEM >= map->count)
        tw_map_free(map);
    else
        memset(map->slots, 0, (map->mask + 1) * sizeof *map->slots);
    map->count = 0;
}

static bool grow(struct tw_map *map)
{
    size_t old_size = map->slots ? map->mask + 1 : 0;
    size_t size = TW_MAX(16, old_size * 2);
    struct tw_map larger = { calloc(size, sizeof *larger.slots), map->count, size - 1 };

    if (!larger.slots)
        return false;
    for (size_t i = 0; i < old_size; i++) {
        if (map->slots[i].value)
            *tw_map_probe(&larger, map->slots[i].a, map->slots[i].b) = map->slots[i];
    }
    free(map->slots);
    *map = larger;
    return true;
}

bool tw_map_put(struct tw_map *map, uint64_t a, uint64_t b, uint32_t value)
{
    if (TW_UNLIKELY(!value)) {
        tw_map_remove(map, a, b);
        return true;
    }
    if (tw_table_is_crowded(map->count, map->mask) && !grow(map))
        return false;
    struct tw_map_slot *slot = tw_map_probe(map, a, b);

    map->count += !slot->value;
    TW_ASSERT(map->count <= map->mask); /* A probe ends only at a free slot. */
    *slot = (struct tw_map_slot){ a, b, value };
    return true;
}

void tw_map_remove(struct tw_map *map, uint64_t a, uint64_t b)
{
    struct tw_map_slot *slot = map->slots ? tw_map_probe(map, a, b) : NULL;

    if (!slot || !slot->value)
        return;
    slot->value = 0;
    map->count--;
    /* The rest of the cluster may have probed past the hole, so place it again. */
    for (size_t at = (size_t)(slot - map->slots) + 1; map->slots[at & map->mask].value; at++) {
        struct tw_map_slot moved = map->slots[at & map->mask];

        map->slots[at & map->mask].value = 0;
        *tw_map_probe(map, moved.a, moved.b) = moved;
    }
}
