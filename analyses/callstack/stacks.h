/* The call stacks in a state system, whoever wrote it. All that is found here gets the Flame Chart,
 * the Flame Graph and the call graph.
 *
 * A thread's attribute may also have the children below, and a process may have children that are
 * no threads but tracks, with the same. Processes and threads may have the facts below. */
#pragma once

#include "analyses/common/symbols/mappings.h"
#include "analyses/common/symbols/symbols.h"
#include "base/event/event.h"
#include "base/map.h"
#include "base/text/units.h"
#include "storage/state/state.h"

#define TW_STACKS_ASYNC "Async"       /* Like a stack, but its frames are no calls of the thread. */
#define TW_STACKS_COUNTER "Counter"   /* A number, with the facts "lowest" and "highest". */
#define TW_STACKS_INSTANTS "Instants" /* A frame begins at each instant, with its name. */
#define TW_STACKS_LABELS "Labels"     /* Like a stack, of the calls that are no work. */
#define TW_STACKS_SAMPLED "Sampled"   /* Like a stack, of frames inferred from samples. */
/* A row for each measure, named after it. A frame begins at each sample, with its `stack`. */
#define TW_STACKS_SAMPLES "Samples"

#define TW_FACT_ID "id"       /* The tid or pid: an integer or a string. */
#define TW_FACT_NAME "name"   /* Without the id. */
#define TW_FACT_STACK "stack" /* Marks the attributes of a script that are stacks. */
/* Marks a stack whose calls may run side by side, so that rows do not tell who called whom. Above
 * its frame bits, each frame has its caller's depth plus one. The `first` details of frames that
 * begin together rise from caller to callee. */
#define TW_FACT_NAMES_CALLERS "names_callers"
/* Marks a stack on which so many calls overlap that one may well lie inside another by chance. */
#define TW_FACT_CONCURRENT "concurrent"
#define TW_FACT_ORDER "sort_index"
#define TW_FACT_THREAD "thread" /* These two are numbers in the process model. */
#define TW_FACT_PROCESS "process"
#define TW_FACT_MEASURE "measure" /* Of a row of samples: its place in `measures`. */
#define TW_FACT_UNIT "unit"       /* Of such a row, an enum tw_unit; of a counter, text. */

/* Each level is a pattern for tw_state_match() under the level before, or NULL if it is absent. */
struct tw_stack_pattern {
    const char *process, *thread, *stack;
};

/* A thread or a track. What it lacks is TW_ROOT_ATTR. */
struct tw_stack {
    tw_attr process, thread;
    tw_attr calls, async, counter, instants, labels, sampled;
    tw_attr sample_rows; /* Their parent. */
    tw_attr samples;     /* The row of the default measure. */
    uint32_t depth;      /* The number of frames under `calls`. */
};

/* What samples count. */
struct tw_measure {
    tw_name name; /* In the state's names. */
    enum tw_unit unit;
};

struct tw_stacks {
    const struct tw_state *state;
    struct tw_mappings mappings;      /* For the owner to fill, if it has any. */
    struct tw_symbol_cache *symbols;  /* For the state's names. */
    TW_ARRAY(struct tw_stack) stacks; /* By process, in the order shown: threads, then tracks. */
    /* By attribute: the index, plus one, of the stack that it is or belongs to. */
    TW_ARRAY(uint32_t) owners;
    TW_ARRAY(struct tw_measure) measures; /* Those that have samples, the default first. */
    struct tw_map sample_rows;            /* By their parent and measure. */
};

/* `stacks` must be zeroed, and not move afterwards; `state` must outlive it. Free it whatever the
 * result. */
TW_NODISCARD bool tw_stacks_find(struct tw_stacks *stacks, const struct tw_state *state,
                                 const struct tw_stack_pattern *pattern, struct tw_error *err);
void tw_stacks_free(struct tw_stacks *stacks);

/* The stack that an attribute belongs to, or NULL; any number is safe. */
const struct tw_stack *tw_stacks_owner(const struct tw_stacks *stacks, uint32_t attr);

/* The row of a stack's samples of `measures.items[measure]`, or TW_ROOT_ATTR. */
static inline tw_attr tw_stacks_samples(const struct tw_stacks *stacks,
                                        const struct tw_stack *stack, size_t measure)
{
    return tw_map_get(&stacks->sample_rows, stack->sample_rows, measure);
}

/* A call or span that an event ended keeps that event's ordinal beside its frame bits. */
static inline uint32_t tw_end_detail(uint32_t ordinal)
{
    return ordinal << TW_FRAME_BIT_COUNT;
}

static inline uint32_t tw_end_ordinal(const struct tw_interval *frame)
{
    return frame->detail.second >> TW_FRAME_BIT_COUNT;
}

/* Whether an event ended the frame that `opening` began. */
static inline bool tw_has_end_event(const struct tw_interval *frame, const struct tw_event *opening)
{
    return (opening->kind == TW_EVENT_CALL_BEGIN || opening->kind == TW_EVENT_ASYNC_BEGIN) &&
           !(frame->detail.second & TW_FRAME_UNFINISHED);
}

enum tw_unit tw_stacks_row_unit(const struct tw_state *state, tw_attr sample_row);

/* Empty if the source gives none. */
struct tw_str tw_stacks_counter_unit(const struct tw_state *state, tw_attr counter);

/* A sample's weight, 1 or more, is kept in the details of its frame. */
static inline struct tw_detail tw_sample_detail(int64_t weight)
{
    weight = TW_MIN(TW_MAX(weight, 1), (int64_t)(UINT64_MAX >> TW_FRAME_BIT_COUNT));
    return (struct tw_detail){ (uint32_t)weight, (uint32_t)(weight >> 32) << TW_FRAME_BIT_COUNT };
}

static inline int64_t tw_sample_weight(struct tw_detail detail)
{
    return (int64_t)(detail.second >> TW_FRAME_BIT_COUNT) << 32 | detail.first;
}

/* Whether it is one depth of a stack of any sort, or one lane of async spans; any number is safe.
 */
bool tw_stacks_is_frame(const struct tw_stacks *stacks, uint32_t attr);

/* The id or plain name of a process or thread. Without the fact, it is the attribute's name. */
struct tw_value tw_stacks_id(const struct tw_stacks *stacks, tw_attr attr);
struct tw_str tw_stacks_name(const struct tw_stacks *stacks, tw_attr attr);

/* The name under which a frame's value is shown. It may be in `scratch`, which is cleared. */
struct tw_str tw_stacks_call_name(const struct tw_stacks *stacks, const struct tw_symbols *symbols,
                                  struct tw_value value, struct tw_buffer *scratch);
