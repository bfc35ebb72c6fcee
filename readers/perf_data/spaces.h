/* Address spaces: which object is mapped where. */
#pragma once

#include "base/array.h"
#include "base/names.h"

enum { TW_PD_MAX_SPACE_REGIONS = 1 << 17, TW_PD_MAX_REGIONS = 1 << 22 };

struct tw_pd_region {
    uint64_t start, end;
    uint64_t origin; /* Where the object's offset 0 would be. */
    uint32_t object;
};

/* A forked process shares its parent's until either maps something. NULL is an empty one. */
struct tw_pd_space {
    TW_ARRAY(struct tw_pd_region) regions; /* In order, and apart. */
    size_t users;
    uint64_t version; /* No other space has it, nor has this one after a change. */
};

/* What all spaces share. Zeroed, it is ready. */
struct tw_pd_spaces {
    size_t region_count;
    uint64_t versions;
};

struct tw_pd_space *tw_pd_space_share(struct tw_pd_space *space);
void tw_pd_space_release(struct tw_pd_spaces *all, struct tw_pd_space **space);

/* Whether one more region is within the limits. */
bool tw_pd_space_has_room(const struct tw_pd_spaces *all, const struct tw_pd_space *space);

/* The region hides whatever was there. False if memory ran out. */
TW_NODISCARD bool tw_pd_space_map(struct tw_pd_spaces *all, struct tw_pd_space **space,
                                  struct tw_pd_region region);

/* The region that holds an address, or NULL. */
const struct tw_pd_region *tw_pd_space_find(const struct tw_pd_space *space, uint64_t address);
