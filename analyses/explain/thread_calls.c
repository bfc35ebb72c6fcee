#include "analyses/explain/thread_calls.h"

#include "analyses/callstack/analysis.h"
#include "analyses/kernel/user_threads.h"
#include "base/map.h"

/* The second word of a key, which says what the first is. */
enum { BY_THREAD_NUMBER, BY_TID };

struct tw_thread_calls {
    const struct tw_trace *trace;
    const struct tw_kernel_result *kernel;
    struct tw_user_threads *user_threads;
    TW_ARRAY(struct tw_thread_stack) stacks;
    struct tw_map stack_numbers;
    const struct tw_call_origin *own_origin;
    size_t origin_count;
    struct tw_call_origin origins[]; /* By trace. */
};

bool tw_traces_may_share_host(const struct tw_trace *a, const struct tw_trace *b)
{
    const char *a_host = tw_notes_get(&tw_index_events(a->index)->notes, TW_PROPERTY_HOST);
    const char *b_host = tw_notes_get(&tw_index_events(b->index)->notes, TW_PROPERTY_HOST);

    return !a_host || !b_host || strcmp(a_host, b_host) == 0;
}

static bool add_stack(struct tw_thread_calls *calls, struct tw_thread_stack stack)
{
    const struct tw_call_origin *origin = stack.origin;
    const int64_t tid = tw_thread_at(origin->processes, stack.thread)->tid.number;

    if (origin->trace == calls->trace) {
        stack.kernel_thread = stack.thread;
    } else if (tw_thread_has_inner_ids(origin->processes, stack.thread)) {
        int64_t born_ns = tw_thread_at(origin->processes, stack.thread)->life.start_ns;

        stack.kernel_thread =
            tw_user_threads_find(calls->user_threads, origin->processes, stack.thread,
                                 tw_own_time(calls->trace, tw_axis_time(origin->trace, born_ns)));
        if (!stack.kernel_thread)
            return true;
    } else if (tid == TW_NO_ID) {
        return true;
    }
    return tw_array_push(&calls->stacks, stack) &&
           tw_map_put(
               &calls->stack_numbers, stack.kernel_thread ? stack.kernel_thread : (uint64_t)tid,
               stack.kernel_thread ? BY_THREAD_NUMBER : BY_TID, (uint32_t)calls->stacks.count);
}

static bool add_trace(struct tw_thread_calls *calls, struct tw_experiment *experiment,
                      size_t number, struct tw_error *err)
{
    const struct tw_trace *trace = &experiment->traces[number];
    struct tw_call_origin *origin = &calls->origins[number];
    const bool is_own = trace == calls->trace;

    if (!is_own && (!calls->kernel->thread_attrs.count ||
                    tw_index_status(trace->index).state != TW_INDEX_READY ||
                    !tw_traces_may_share_host(trace, calls->trace)))
        return true;
    const struct tw_kernel_result *kernel = tw_index_result(trace->index, &tw_kernel_analysis, err);

    if (!kernel || (!is_own && kernel->thread_attrs.count))
        return kernel; /* Another kernel's calls are those of its own threads. */
    const struct tw_stacks *stacks = tw_index_result(trace->index, &tw_callstack_analysis, err);

    if (!stacks)
        return false;
    *origin =
        (struct tw_call_origin){ trace, stacks,
                                 tw_symbols_get(stacks->symbols, trace->index, experiment, err),
                                 kernel->processes };
    for (size_t i = 0; origin->symbols && i < stacks->stacks.count; i++) {
        const struct tw_stack *stack = &stacks->stacks.items[i];
        tw_thread_number thread = tw_thread_of_stack(stacks, stack);

        if (stack->calls && thread && thread < kernel->processes->threads.count &&
            !add_stack(calls, (struct tw_thread_stack){ origin, stack->calls, thread }))
            return tw_fail_memory(err);
    }
    return origin->symbols;
}

struct tw_thread_calls *tw_thread_calls_create(struct tw_experiment *experiment,
                                               const struct tw_trace *trace, struct tw_error *err)
{
    struct tw_thread_calls *calls =
        tw_alloc(1, sizeof *calls + experiment->trace_count * sizeof *calls->origins, err);

    if (!calls)
        return NULL;
    calls->trace = trace;
    calls->own_origin = &calls->origins[trace - experiment->traces];
    calls->origin_count = experiment->trace_count;
    calls->kernel = tw_index_result(trace->index, &tw_kernel_analysis, err);
    calls->user_threads = calls->kernel ? tw_user_threads_create(calls->kernel, err) : NULL;
    bool ok = calls->user_threads;

    for (size_t i = 0; ok && i < experiment->trace_count; i++)
        ok = add_trace(calls, experiment, i, err);
    if (ok)
        return calls;
    tw_thread_calls_destroy(calls);
    return NULL;
}

void tw_thread_calls_destroy(struct tw_thread_calls *calls)
{
    if (!calls)
        return;
    for (size_t i = 0; i < calls->origin_count; i++)
        tw_symbols_release(calls->origins[i].symbols);
    tw_user_threads_destroy(calls->user_threads);
    tw_map_free(&calls->stack_numbers);
    free(calls->stacks.items);
    free(calls);
}

const struct tw_call_origin *tw_thread_calls_origin(const struct tw_thread_calls *calls)
{
    return calls->own_origin;
}

const struct tw_thread_stack *tw_thread_calls_find(const struct tw_thread_calls *calls,
                                                   tw_thread_number thread)
{
    const int64_t tid = tw_thread_at(calls->kernel->processes, thread)->tid.number;
    uint32_t number = tw_map_get(&calls->stack_numbers, thread, BY_THREAD_NUMBER);

    if (!number)
        number = tw_map_get(&calls->stack_numbers, (uint64_t)tid, BY_TID);
    return number ? &calls->stacks.items[number - 1] : NULL;
}

tw_thread_number tw_thread_calls_owner(const struct tw_thread_calls *calls,
                                       struct tw_path_place other)
{
    for (size_t i = 0; i < calls->stacks.count; i++) {
        const struct tw_thread_stack *stack = &calls->stacks.items[i];

        if (stack->origin->trace != other.trace || stack->thread != other.id)
            continue;
        if (stack->kernel_thread)
            return stack->kernel_thread;
        const struct tw_thread *thread = tw_thread_at(stack->origin->processes, stack->thread);
        struct tw_range life = tw_own_range(calls->trace, tw_axis_range(other.trace, thread->life));
        tw_thread_number found = tw_kernel_find_thread(calls->kernel, thread->tid.number, life);
        struct tw_range its = tw_thread_at(calls->kernel->processes, found)->life;

        return found && its.start_ns <= life.end_ns && its.end_ns >= life.start_ns ? found : 0;
    }
    return 0;
}
