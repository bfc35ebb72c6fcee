/* The call-stack analysis of a trace's own events. It writes calls, async spans, counters, instants
 * and samples under Processes/PROCESS/THREAD, as stacks.h describes. */
#pragma once

#include "analyses/callstack/call_ids.h"
#include "analyses/callstack/stacks.h"
#include "analyses/common/processes/model.h"

/* Facts of a thread's calls, if any overlap without nesting: all those lie between these times. */
#define TW_FACT_OVERLAPS_FROM "overlaps_from"
#define TW_FACT_OVERLAPS_UNTIL "overlaps_until"

/* Its result. */
struct tw_recorded_stacks {
    struct tw_stacks stacks;
    struct tw_periods periods;
    struct tw_map by_thread; /* The attribute of each thread that has one. */
    struct tw_state *state;
};

/* The stack of a thread of the process model, or NULL. */
static inline const struct tw_stack *tw_stack_of_thread(const struct tw_recorded_stacks *recorded,
                                                        tw_thread_number thread)
{
    return tw_stacks_owner(&recorded->stacks, tw_map_get(&recorded->by_thread, thread, 0));
}

/* 0 for a track. */
static inline tw_thread_number tw_thread_of_stack(const struct tw_stacks *stacks,
                                                  const struct tw_stack *stack)
{
    return (tw_thread_number)tw_state_fact(stacks->state, stack->thread, TW_FACT_THREAD).integer;
}

extern const struct tw_analysis_class tw_callstack_analysis;
