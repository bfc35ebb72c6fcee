/* Which flame graph an entry id belongs to. A request for states names only ids, so each choice of
 * grouping and range gets a slot, and the slot is part of its ids. The groupings of the whole trace
 * have fixed slots; a range keeps its slot until all are taken. Thread-safe. */
#pragma once

#include "analyses/callgraph/graph.h"

enum { TW_FLAME_SLOTS = 256, TW_FIXED_FLAME_SLOTS = TW_GROUP_THREAD + 1 };

struct tw_flame_selection {
    enum tw_grouping grouping;
    struct tw_range range; /* TW_ALL_TIME for the whole trace. */
};

struct tw_flame_selections *tw_flame_selections_create(struct tw_error *err);
void tw_flame_selections_destroy(struct tw_flame_selections *selections); /* Accepts NULL. */

/* The slot for a selection, below `slot_count`, which must be above TW_FIXED_FLAME_SLOTS. */
size_t tw_flame_slot(struct tw_flame_selections *selections, struct tw_flame_selection selection,
                     size_t slot_count);

/* False if nothing has that slot. */
bool tw_flame_slot_find(struct tw_flame_selections *selections, size_t slot,
                        struct tw_flame_selection *selection);
