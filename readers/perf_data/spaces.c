#include "readers/perf_data/spaces.h"

struct tw_pd_space *tw_pd_space_share(struct tw_pd_space *space)
{
    if (space)
        space->users++;
    return space;
}

void tw_pd_space_release(struct tw_pd_spaces *all, struct tw_pd_space **space)
{
    if (*space && !--(*space)->users) {
        all->region_count -= (*space)->regions.count;
        free((*space)->regions.items);
        free(*space);
    }
    *space = NULL;
}

bool tw_pd_space_has_room(const struct tw_pd_spaces *all, const struct tw_pd_space *space)
{
    return all->region_count < TW_PD_MAX_REGIONS &&
           (!space || space->regions.count < TW_PD_MAX_SPACE_REGIONS);
}

/* How many regions end at or below an address. */
static size_t count_below(const struct tw_pd_space *space, uint64_t address)
{
    size_t low = 0;

    for (size_t high = space->regions.count; low < high;) {
        size_t middle = low + (high - low) / 2;

        if (space->regions.items[middle].end <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const struct tw_pd_region *tw_pd_space_find(const struct tw_pd_space *space, uint64_t address)
{
    size_t at = space ? count_below(space, address) : 0;

    return space && at < space->regions.count && space->regions.items[at].start <= address
               ? &space->regions.items[at]
               : NULL;
}

static bool unshare(struct tw_pd_spaces *all, struct tw_pd_space **space)
{
    if (*space && (*space)->users == 1)
        return true;
    struct tw_pd_space *own = calloc(1, sizeof *own);
    size_t count = *space ? (*space)->regions.count : 0;

    if (!own || !tw_array_extend(&own->regions, count)) {
        free(own);
        return false;
    }
    for (size_t i = 0; i < count; i++)
        own->regions.items[i] = (*space)->regions.items[i];
    all->region_count += count;
    tw_pd_space_release(all, space);
    *space = tw_pd_space_share(own);
    return true;
}

bool tw_pd_space_map(struct tw_pd_spaces *all, struct tw_pd_space **space,
                     struct tw_pd_region region)
{
    TW_ASSERT(region.start < region.end);
    if (!unshare(all, space) || !tw_array_reserve(&(*space)->regions, (*space)->regions.count + 2))
        return false;
    struct tw_pd_region *regions = (*space)->regions.items;
    size_t count = (*space)->regions.count;
    size_t first = count_below(*space, region.start);
    size_t end = first;
    struct tw_pd_region pieces[3]; /* It, and what is left of those that it overlaps. */
    size_t piece_count = 0;

    while (end < count && regions[end].start < region.end)
        end++;
    if (first < end && regions[first].start < region.start) {
        pieces[piece_count] = regions[first];
        pieces[piece_count++].end = region.start;
    }
    pieces[piece_count++] = region;
    if (first < end && regions[end - 1].end > region.end) {
        pieces[piece_count] = regions[end - 1];
        pieces[piece_count++].start = region.end;
    }
    memmove(regions + first + piece_count, regions + end, (count - end) * sizeof *regions);
    memcpy(regions + first, pieces, piece_count * sizeof *regions);
    (*space)->regions.count = count - (end - first) + piece_count;
    all->region_count += (*space)->regions.count - count;
    (*space)->version = ++all->versions;
    return true;
}
