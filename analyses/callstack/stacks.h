/* The call stacks in a state system, whoever wrote it. All that is found here gets the Flame Chart,
 * the Flame Graph and the call graph.
 *
 * A thread's attribute may also have the children below, and a process may have children that are
 * no threads but tracks, with the same. Processes and threads may have the facts below. */
#pragma once

#include "analyses/symbols/mappings.h"
#include "analyses/symbols/symbols.h"
#include "storage/arrows.h"
#include "storage/state.h"

#define TW_STACKS_ASYNC "Async"       /* Like a stack, but its frames are no calls of the thread. */
#define TW_STACKS_COUNTER "Counter"   /* A number, with the facts "lowest" and "highest". */
#define TW_STACKS_INSTANTS "Instants" /* A frame begins at each instant, with its name. */
#define TW_STACKS_SAMPLES                                                                          \
    "Samples" /* The same, with a tw_event's `stack`; the ordinal is its weight. */

#define TW_FACT_ID "id"     /* The tid or pid: an integer or a string. */
#define TW_FACT_NAME "name" /* Without the id. */
#define TW_FACT_ORDER "sort_index"
#define TW_FACT_THREAD "thread" /* These two are numbers in the process model. */
#define TW_FACT_PROCESS "process"

#define TW_FLOW_ARROWS "flow_arrows" /* Between frames' attributes. */

/* Each level is a pattern for tw_state_match() under the level before, or NULL if it is absent. */
struct tw_stack_pattern {
    const char *process, *thread, *stack;
};

/* A thread or a track. What it lacks is TW_ROOT_ATTR. */
struct tw_stack {
    tw_attr process, thread;
    tw_attr calls, async, counter, instants, samples;
    uint32_t depth; /* The number of frames under `calls`. */
};

struct tw_stacks {
    const struct tw_state *state;
    struct tw_arrows arrows; /* These two are for the owner to fill, if it has any. */
    struct tw_mappings mappings;
    struct tw_symbol_cache *symbols;  /* For the state's names. */
    TW_ARRAY(struct tw_stack) stacks; /* By process, in the order shown: threads, then tracks. */
    /* By attribute: the index, plus one, of the stack that it is or belongs to. */
    TW_ARRAY(uint32_t) owners;
};

/* `stacks` must be zeroed, and not move afterwards; `state` must outlive it. Free it whatever the
 * result. */
TW_NODISCARD bool tw_stacks_find(struct tw_stacks *stacks, const struct tw_state *state,
                                 const struct tw_stack_pattern *pattern, struct tw_error *err);
void tw_stacks_free(struct tw_stacks *stacks);

/* The stack that an attribute belongs to, or NULL; any number is safe. */
const struct tw_stack *tw_stacks_owner(const struct tw_stacks *stacks, uint32_t attr);

/* Whether it is one depth of calls or one lane of async spans; any number is safe. */
bool tw_stacks_is_frame(const struct tw_stacks *stacks, uint32_t attr);

/* The id or plain name of a process or thread. Without the fact, it is the attribute's name. */
struct tw_value tw_stacks_id(const struct tw_stacks *stacks, tw_attr attr);
struct tw_str tw_stacks_name(const struct tw_stacks *stacks, tw_attr attr);

/* The name under which a frame's value is shown. It may be in `scratch`, which is cleared. */
struct tw_str tw_stacks_call_name(const struct tw_stacks *stacks, const struct tw_symbols *symbols,
                                  struct tw_value value, struct tw_buffer *scratch);
