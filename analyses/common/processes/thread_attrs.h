/* For a state system with an attribute for each of some threads. They lie under "Threads", and have
 * the fact "thread", its number. */
#pragma once

#include "analyses/common/processes/model.h"
#include "storage/state/state.h"
#include "storage/state/state_builder.h"

tw_attr tw_thread_attr_add(struct tw_state_builder *state, tw_thread_number thread);

/* Fills an empty list by thread number, as far as any thread has an attribute. */
TW_NODISCARD bool tw_thread_attrs_find(const struct tw_state *state,
                                       const struct tw_processes *model, tw_attrs *attrs,
                                       struct tw_error *err);

/* 0 if the thread has none. */
static inline tw_attr tw_thread_attr(const tw_attrs *attrs, uint64_t thread)
{
    return thread < attrs->count ? attrs->items[thread] : 0;
}
