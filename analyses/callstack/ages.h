/* Hands out numbers from 1, and knows which of those in use is the oldest. A zeroed one is empty;
 * free(ages.links.items) releases it. */
#pragma once

#include <stdint.h>

#include "base/array.h"

struct tw_age {
    uint32_t older, newer; /* A ring through number 0. A free number's `newer` is the next free. */
};

struct tw_ages {
    TW_ARRAY(struct tw_age) links;
    uint32_t count, first_free;
};

/* A number below `links.count`, or 0 if memory ran out. */
static inline uint32_t tw_ages_add(struct tw_ages *ages)
{
    uint32_t number = ages->first_free ? ages->first_free : ages->count + 1;

    if (!tw_array_extend(&ages->links, (size_t)number + 1))
        return 0;
    struct tw_age *links = ages->links.items;

    ages->first_free = links[number].newer;
    links[number] = (struct tw_age){ links[0].older, 0 };
    links[links[0].older].newer = number;
    links[0].older = number;
    ages->count++;
    return number;
}

static inline void tw_ages_remove(struct tw_ages *ages, uint32_t number)
{
    struct tw_age *links = ages->links.items;

    links[links[number].older].newer = links[number].newer;
    links[links[number].newer].older = links[number].older;
    links[number].newer = ages->first_free;
    ages->first_free = number;
    ages->count--;
}

/* 0 if none is in use. */
static inline uint32_t tw_ages_oldest(const struct tw_ages *ages)
{
    return ages->count ? ages->links.items[0].newer : 0;
}
