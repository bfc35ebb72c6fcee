/* The memory that all open buffers of all indexing jobs share. Thread-safe. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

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

/* Owners of buffers spill them to disk when they see this. */
static inline bool tw_budget_is_exceeded(struct tw_budget *budget)
{
    return atomic_load_explicit(&budget->used_bytes, memory_order_relaxed) > budget->limit_bytes;
}
