/* The scheduler as a source of causes: a thread's own states, with each sleep that another thread
 * ended replaced by that thread's path over the same time. The stored sleeps name their wakers. */
#pragma once

#include "analyses/common/causes/source.h"
#include "analyses/kernel/analysis.h"

extern const struct tw_cause_source tw_wakeup_causes;

/* Whether the kernel analysis has states for this thread. */
static inline bool tw_is_scheduled(const struct tw_kernel_result *kernel, uint64_t thread)
{
    return thread < kernel->thread_attrs.count && kernel->thread_attrs.items[thread];
}
