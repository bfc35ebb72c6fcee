#include "analyses/explain/calls.h"

#include <stdio.h>

#include "analyses/callstack/call_finder.h"
#include "analyses/common/causes/readers.h"
#include "analyses/explain/thread_calls.h"
#include "analyses/explain/wakeups.h"

enum {
    MAX_OPEN_CALLS = 256,
    /* A nested call that is shorter than this part of the range counts as its caller's time. */
    FINEST_SHARE = 4096,
    MOST_SKIPPED = 32, /* Of those, for one answer. */
};

struct kernel_calls {
    const struct tw_trace *trace;
    struct tw_thread_calls *calls;
};

struct calls {
    const struct tw_trace *trace;
    const struct tw_kernel_result *kernel;
    const struct tw_recorded_stacks *recorded;
    uint32_t trace_number;
    const atomic_bool *cancel;
    struct tw_thread_calls *own;
    /* If it has no scheduler events: those of the traces that may have its threads' states. */
    TW_ARRAY(struct kernel_calls) kernels;
    struct tw_buffer scratch;
    struct tw_state_readers readers;
};

static void close_calls(void *state)
{
    struct calls *calls = state;

    for (size_t i = 0; i < calls->kernels.count; i++)
        tw_thread_calls_destroy(calls->kernels.items[i].calls);
    free(calls->kernels.items);
    tw_thread_calls_destroy(calls->own);
    tw_buffer_free(&calls->scratch);
    tw_state_readers_free(&calls->readers);
    free(calls);
}

static bool add_if_kernel(struct calls *calls, struct tw_experiment *experiment,
                          const struct tw_trace *trace, struct tw_error *err)
{
    if (tw_index_status(trace->index).state != TW_INDEX_READY ||
        !tw_traces_may_share_host(trace, calls->trace))
        return true;
    const struct tw_kernel_result *kernel = tw_index_result(trace->index, &tw_kernel_analysis, err);

    if (!kernel || !kernel->thread_attrs.count)
        return kernel;
    if (!tw_array_push(&calls->kernels, (struct kernel_calls){ trace }))
        return tw_fail_memory(err);
    tw_array_last(&calls->kernels)->calls = tw_thread_calls_create(experiment, trace, err);
    return tw_array_last(&calls->kernels)->calls;
}

static void *open_calls(struct tw_experiment *experiment, const struct tw_trace *trace,
                        const void *stacks, struct tw_error *err)
{
    struct calls *calls = tw_alloc(1, sizeof *calls, err);

    if (!calls)
        return NULL;
    calls->trace = trace;
    calls->recorded = stacks;
    calls->trace_number = (uint32_t)(trace - experiment->traces);
    calls->cancel = &experiment->cancel;
    calls->kernel = tw_index_result(trace->index, &tw_kernel_analysis, err);
    calls->own = calls->kernel ? tw_thread_calls_create(experiment, trace, err) : NULL;
    bool ok = calls->own;

    for (size_t i = 0; ok && !calls->kernel->thread_attrs.count && i < experiment->trace_count; i++)
        ok = add_if_kernel(calls, experiment, &experiment->traces[i], err);
    if (ok)
        return calls;
    close_calls(calls);
    return NULL;
}

static bool pair(void *state, struct tw_path_place thread, struct tw_path_place *in_kernel,
                 struct tw_path_place *in_user_space)
{
    const struct calls *calls = state;
    const struct tw_thread_stack *stack =
        tw_thread_calls_find(calls->own, (tw_thread_number)thread.id);

    if (stack && stack->origin->trace != calls->trace) {
        *in_kernel = thread;
        *in_user_space = tw_thread_place(stack->origin->trace, stack->thread);
        return true;
    }
    for (size_t i = 0; i < calls->kernels.count; i++) {
        tw_thread_number owner = tw_thread_calls_owner(calls->kernels.items[i].calls, thread);

        if (owner) {
            *in_kernel = tw_thread_place(calls->kernels.items[i].trace, owner);
            *in_user_space = thread;
            return true;
        }
    }
    return false;
}

static struct tw_str name_of(struct calls *calls, const struct tw_thread_stack *stack,
                             const struct tw_interval *call)
{
    return tw_stacks_call_name(stack->origin->stacks, stack->origin->symbols, call->value,
                               &calls->scratch);
}

static bool list_open(void *state, struct tw_path_place place, struct tw_range range,
                      struct tw_buffer *names, struct tw_error *err)
{
    struct calls *calls = state;
    const struct tw_thread_stack *stack =
        tw_thread_calls_find(calls->own, (tw_thread_number)place.id);

    if (!stack)
        return true;
    const struct tw_state *history = stack->origin->stacks->state;
    tw_attr frame = tw_state_first_child(history, stack->calls);
    struct tw_interval call;

    if (stack->origin->trace != calls->trace)
        range = tw_own_range(stack->origin->trace, tw_axis_range(calls->trace, range));
    for (size_t depth = 0; frame && depth < MAX_OPEN_CALLS; depth++) {
        if (!tw_state_readers_at(&calls->readers, history, frame, range.start_ns, &call, err))
            return false;
        if (!call.value.type || call.end_ns < range.end_ns)
            break;
        tw_buffer_add_sized(names, name_of(calls, stack, &call));
        frame = tw_state_next_sibling(history, frame);
    }
    return tw_buffer_check(&calls->scratch, err);
}

/* Explaining a thread that has only calls. */

/* The call at one depth just before the end of `within`. If there is none of at least `least_ns`,
 * it is null, and starts at a time since which there has been none. */
static bool find_call(struct calls *calls, const struct tw_state *history, tw_attr frame,
                      struct tw_range within, int64_t least_ns, struct tw_interval *call,
                      struct tw_error *err)
{
    int64_t ts_ns = within.end_ns;

    for (size_t skipped = 0; skipped < MOST_SKIPPED && ts_ns > within.start_ns; skipped++) {
        if (!tw_state_readers_at(&calls->readers, history, frame, ts_ns - 1, call, err))
            return false;
        if (call->value.type && call->end_ns - call->start_ns >= least_ns) {
            if (!skipped)
                return true;
            break;
        }
        ts_ns = call->start_ns;
    }
    *call = (struct tw_interval){ .start_ns = ts_ns };
    return true;
}

static bool explain(void *state, struct tw_cause_query *query, struct tw_error *err)
{
    struct calls *calls = state;
    const struct tw_thread_stack *stack =
        tw_is_scheduled(calls->kernel, query->place.id)
            ? NULL
            : tw_thread_calls_find(calls->own, (tw_thread_number)query->place.id);

    if (!stack || stack->origin->trace != calls->trace)
        return true;
    const struct tw_state *history = stack->origin->stacks->state;
    const struct tw_range span = tw_state_span(history);
    struct tw_range times = { TW_MAX(query->floor_ns, span.start_ns), query->at_ns };
    struct tw_cause_step step = { TW_STATE_IDLE };
    tw_attr frame = tw_state_first_child(history, stack->calls);
    struct tw_interval call;

    if (query->at_ns > span.end_ns || query->at_ns <= span.start_ns) {
        tw_cause_cut(query, span.end_ns);
        return true;
    }
    for (size_t depth = 0; frame && depth < MAX_OPEN_CALLS; depth++) {
        if (!find_call(calls, history, frame, times, depth ? query->range_ns / FINEST_SHARE : 0,
                       &call, err))
            return false;
        times.start_ns = TW_MAX(times.start_ns, call.start_ns);
        if (!call.value.type)
            break;
        step = (struct tw_cause_step){ TW_STATE_ACTIVE, .whole = { call.start_ns, call.end_ns } };
        frame = tw_state_next_sibling(history, frame);
    }
    tw_cause_stay(query, times.start_ns, &step);
    return true;
}

/* Choosing a subject. */

bool tw_thread_is_called(const struct tw_processes *model, tw_thread_number number,
                         const char *wanted)
{
    const struct tw_thread *thread = tw_thread_at(model, number);
    int64_t tid;

    if (thread->idle_cpu != TW_NO_CPU)
        return false;
    if (tw_str_to_int(tw_str_of(wanted), &tid))
        return thread->tid.number == tid;
    return *wanted &&
           (tw_str_equal(tw_names_text(&model->names, thread->name), tw_str_of(wanted)) ||
            tw_str_equal(tw_names_text(&model->names, thread->tid.text), tw_str_of(wanted)));
}

/* A call whose end was lost would outlast all others, so any other is better. */
static bool beats(const struct tw_interval *call, const struct tw_subject *best)
{
    bool is_unfinished = call->detail.second & TW_FRAME_UNFINISHED;

    if (!best->place.trace || is_unfinished != best->is_unfinished)
        return !best->place.trace || best->is_unfinished;
    return call->end_ns - call->start_ns > best->range.end_ns - best->range.start_ns;
}

static void take_call(struct tw_subject *subject, const struct tw_thread_stack *stack,
                      const struct tw_interval *call, struct tw_str name)
{
    subject->place = tw_thread_place(stack->origin->trace, stack->thread);
    subject->range = (struct tw_range){ call->start_ns, call->end_ns };
    subject->is_unfinished = call->detail.second & TW_FRAME_UNFINISHED;
    snprintf(subject->work, sizeof subject->work, "%.*s", TW_STR_ARG(name));
}

static bool choose_by_id(struct calls *calls, tw_call_id id, struct tw_subject *subject,
                         struct tw_error *err)
{
    if (id <= 0 || tw_call_id_trace(id) != calls->trace_number)
        return true;
    const struct tw_stacks *stacks = &calls->recorded->stacks;
    struct tw_call_finder finder = tw_call_finder_of(calls->recorded, calls->trace_number);
    const struct tw_found_call call = tw_call_with_id(&finder, id);
    const tw_thread_number thread =
        call.row && tw_stacks_is_frame(stacks, call.row)
            ? tw_thread_of_stack(stacks, tw_stacks_owner(stacks, call.row))
            : 0;
    bool ok = tw_call_finder_check(&finder, err);

    tw_call_finder_free(&finder);
    if (ok && thread && thread < calls->kernel->processes->threads.count) {
        const struct tw_thread_stack stack = { tw_thread_calls_origin(calls->own),
                                               .thread = thread };

        take_call(subject, &stack, &call.frame, name_of(calls, &stack, &call.frame));
    }
    return ok;
}

static bool choose_at_depth(struct calls *calls, const struct tw_thread_stack *stack, tw_attr frame,
                            const struct tw_subject_request *request, struct tw_subject *best,
                            struct tw_error *err)
{
    const struct tw_range range = request->range;
    struct tw_intervals cursor = { 0 };
    struct tw_interval call;
    enum tw_step step;

    tw_intervals_seek_long(&cursor, stack->origin->stacks->state, frame, range.start_ns,
                           best->is_unfinished ? 0 : best->range.end_ns - best->range.start_ns);
    while ((step = tw_intervals_next(&cursor, &call, err)) == TW_STEP_ITEM &&
           call.start_ns <= range.end_ns) {
        if (!call.value.type || !beats(&call, best))
            continue;
        struct tw_str name = name_of(calls, stack, &call);

        if (request->call && !tw_str_equal(name, tw_str_of(request->call)))
            continue;
        take_call(best, stack, &call, name);
    }
    tw_intervals_free(&cursor);
    return step != TW_STEP_FAILED && tw_go_on(calls->cancel, err);
}

/* Whether it is called so in its own trace, or in a kernel trace that has it too. */
static bool is_wanted(struct calls *calls, tw_thread_number thread, const char *wanted,
                      bool *is_wanted_thread, struct tw_error *err)
{
    struct tw_path_place in_kernel;
    struct tw_path_place in_user_space;

    *is_wanted_thread = !wanted || tw_thread_is_called(calls->kernel->processes, thread, wanted);
    if (*is_wanted_thread ||
        !pair(calls, tw_thread_place(calls->trace, thread), &in_kernel, &in_user_space))
        return true;
    const struct tw_processes *model =
        tw_index_result(in_kernel.trace->index, &tw_processes_analysis, err);

    *is_wanted_thread = model && tw_thread_is_called(model, (tw_thread_number)in_kernel.id, wanted);
    return model;
}

static bool choose(void *state, const struct tw_subject_request *request,
                   struct tw_subject *subject, struct tw_error *err)
{
    struct calls *calls = state;

    if (request->span || request->trace_id)
        return true;
    if (request->has_call_id)
        return choose_by_id(calls, request->call_id, subject, err);
    for (tw_thread_number thread = 1; thread < calls->kernel->processes->threads.count; thread++) {
        const struct tw_thread_stack *stack = tw_thread_calls_find(calls->own, thread);
        bool is_wanted_thread = false;

        if (!stack || stack->origin->trace != calls->trace)
            continue;
        if (!is_wanted(calls, thread, request->thread, &is_wanted_thread, err))
            return false;
        const struct tw_state *history = stack->origin->stacks->state;

        for (tw_attr frame = tw_state_first_child(history, stack->calls); frame && is_wanted_thread;
             frame = request->call ? tw_state_next_sibling(history, frame) : TW_ROOT_ATTR) {
            if (!choose_at_depth(calls, stack, frame, request, subject, err))
                return false;
        }
    }
    return tw_buffer_check(&calls->scratch, err);
}

const struct tw_cause_source tw_call_causes = {
    .rank = TW_RANK_CALLS,
    .open = open_calls,
    .close = close_calls,
    .explain = explain,
    .choose = choose,
    .calls = list_open,
    .pair = pair,
};
