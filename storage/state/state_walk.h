/* Visits every attribute of a state system, parents before their children, at any depth. */
#pragma once

#include "storage/state/state.h"

/* Start from TW_ROOT_ATTR, which also follows the last. */
static inline tw_attr tw_state_walk(const struct tw_state *state, tw_attr attr)
{
    if (tw_state_first_child(state, attr))
        return tw_state_first_child(state, attr);
    while (attr && !tw_state_next_sibling(state, attr))
        attr = tw_state_parent(state, attr);
    return tw_state_next_sibling(state, attr);
}
