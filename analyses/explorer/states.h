/* The state systems in the results of the analyses that have one. */
#pragma once

#include "analyses/callstack/analysis.h"
#include "analyses/kernel/analysis.h"

static inline const struct tw_state *tw_kernel_state_of(const void *result)
{
    return ((const struct tw_kernel_result *)result)->state;
}

static inline const struct tw_state *tw_stacks_state_of(const void *result)
{
    return ((const struct tw_stacks *)result)->state;
}
