/* The memory that all open buffers of all indexing jobs share. Thread-safe. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

#include "base/macros.h"

struct tw_budget {
    size_t limit_bytes;
    atomic_size_t used_bytes;
};

static inline void tw_budget_charge(struct tw_budget *budget, size_t bytes)
{
    atomic_fetch_add_explicit(&budget->used_bytes, bytes, memory_order_relaxed);
}

static inline void tw_budget_refund(struct tw_budget *budget, size_t bytes)
{
    atomic_fetch_sub_explicit(&budget->used_bytes, bytes, memory_order_relaxed);
}

static inline bool tw_budget_is_exceeded(struct tw_budget *budget)
{
    return atomic_load_explicit(&budget->used_bytes, memory_order_relaxed) > budget->limit_bytes;
}

/* The rest is for a writer with many buffers, such as one for each thread of a trace, which writes
 * each out as a block when it is full. While the budget is exceeded the buffers are "cramped": they
 * stop growing, and so make shorter blocks. The first bytes of each are not charged, since listing
 * a still shorter block would take more memory than keeping its contents. */

enum { TW_UNCHARGED_BYTES = 256 };

static inline void tw_budget_resize(struct tw_budget *budget, size_t old_bytes, size_t new_bytes)
{
    if (new_bytes > TW_MAX(old_bytes, TW_UNCHARGED_BYTES))
        tw_budget_charge(budget, new_bytes - TW_MAX(old_bytes, TW_UNCHARGED_BYTES));
    else if (old_bytes > TW_MAX(new_bytes, TW_UNCHARGED_BYTES))
        tw_budget_refund(budget, old_bytes - TW_MAX(new_bytes, TW_UNCHARGED_BYTES));
}

static inline bool tw_budget_cramps(struct tw_budget *budget, size_t buffer_bytes)
{
    return buffer_bytes >= TW_UNCHARGED_BYTES && tw_budget_is_exceeded(budget);
}

/* Buffers that grew early may be idle by now, while busy ones are cramped. So once cramped buffers
 * have written twice the budget, the writer spills: it writes out and frees all of its buffers, and
 * only the busy ones grow again. */
static inline bool tw_budget_calls_for_spill(const struct tw_budget *budget, size_t cramped_bytes)
{
    return cramped_bytes / 2 > budget->limit_bytes;
}
