#include "analyses/explain/calls.h"

#include "analyses/callstack/analysis.h"
#include "analyses/explain/readers.h"
#include "analyses/kernel/user_threads.h"
#include "base/map.h"

/* The second word of a key, which says what the first is. */
enum { BY_THREAD_NUMBER, BY_TID };

struct source {
    const struct tw_stacks *stacks;
    const struct tw_symbols *symbols;
    const struct tw_processes *processes;
    int64_t offset_ns;
};

struct place {
    const struct source *source;
    tw_attr calls;
};

struct tw_thread_calls {
    const struct tw_processes *processes;
    struct tw_user_threads *user_threads;
    int64_t offset_ns;
    struct source sources[TW_MAX_EXPERIMENT_TRACES];
    TW_ARRAY(struct place) places;
    struct tw_map place_numbers;
    struct tw_buffer scratch;
    struct tw_state_readers readers;
};

static bool may_share_host(const struct tw_trace *a, const struct tw_trace *b)
{
    const char *a_host = tw_notes_get(&tw_index_events(a->index)->notes, TW_PROPERTY_HOST);
    const char *b_host = tw_notes_get(&tw_index_events(b->index)->notes, TW_PROPERTY_HOST);

    return !a_host || !b_host || strcmp(a_host, b_host) == 0;
}

static bool add_places(struct tw_thread_calls *calls, const struct source *source, bool is_own)
{
    const struct tw_stacks *stacks = source->stacks;

    for (size_t i = 0; i < stacks->stacks.count; i++) {
        const struct tw_stack *stack = &stacks->stacks.items[i];
        struct tw_value id = tw_state_fact(stacks->state, stack->thread, TW_FACT_THREAD);
        bool has_inner_ids =
            !is_own && id.type == TW_VALUE_INTEGER &&
            (uint64_t)id.integer < source->processes->threads.count &&
            tw_thread_has_inner_ids(source->processes, (tw_thread_number)id.integer);

        if (has_inner_ids)
            id.integer = tw_user_threads_find(calls->user_threads, source->processes,
                                              (tw_thread_number)id.integer,
                                              tw_time_clamp(source->offset_ns - calls->offset_ns));
        else if (!is_own)
            id = tw_stacks_id(stacks, stack->thread);
        if (stack->calls && id.type == TW_VALUE_INTEGER && (id.integer || !has_inner_ids) &&
            (!tw_array_push(&calls->places, (struct place){ source, stack->calls }) ||
             !tw_map_put(&calls->place_numbers, (uint64_t)id.integer,
                         is_own || has_inner_ids ? BY_THREAD_NUMBER : BY_TID,
                         (uint32_t)calls->places.count)))
            return false;
    }
    return true;
}

static bool add_trace(struct tw_thread_calls *calls, struct tw_experiment *experiment,
                      size_t number, const struct tw_trace *own, struct tw_error *err)
{
    const struct tw_trace *trace = &experiment->traces[number];
    struct source *source = &calls->sources[number];

    if (tw_index_status(trace->index).state != TW_INDEX_READY || !may_share_host(trace, own))
        return true;
    const struct tw_kernel_result *kernel = tw_index_result(trace->index, &tw_kernel_analysis, err);

    if (!kernel)
        return false;
    if (trace != own && kernel->thread_attrs.count)
        return true; /* Its calls are those of its own threads. */
    source->processes = kernel->processes;
    source->offset_ns = tw_trace_offset_ns(trace);
    source->stacks = tw_index_result(trace->index, &tw_callstack_analysis, err);
    if (!source->stacks)
        return false;
    source->symbols = tw_symbols_get(source->stacks->symbols, trace->index, experiment, err);
    return source->symbols && (add_places(calls, source, trace == own) || tw_fail_memory(err));
}

struct tw_thread_calls *tw_thread_calls_create(struct tw_experiment *experiment,
                                               const struct tw_trace *trace, struct tw_error *err)
{
    struct tw_thread_calls *calls = tw_alloc(1, sizeof *calls, err);

    if (!calls)
        return NULL;
    const struct tw_kernel_result *kernel = tw_index_result(trace->index, &tw_kernel_analysis, err);

    calls->processes = kernel ? kernel->processes : NULL;
    calls->user_threads = kernel ? tw_user_threads_create(kernel, err) : NULL;
    calls->offset_ns = tw_trace_offset_ns(trace);
    bool ok = calls->user_threads;

    for (size_t i = 0; ok && i < experiment->trace_count; i++)
        ok = add_trace(calls, experiment, i, trace, err);
    if (ok)
        return calls;
    tw_thread_calls_destroy(calls);
    return NULL;
}

void tw_thread_calls_destroy(struct tw_thread_calls *calls)
{
    if (!calls)
        return;
    for (size_t i = 0; i < TW_MAX_EXPERIMENT_TRACES; i++)
        tw_symbols_release(calls->sources[i].symbols);
    tw_user_threads_destroy(calls->user_threads);
    tw_state_readers_free(&calls->readers);
    tw_map_free(&calls->place_numbers);
    tw_buffer_free(&calls->scratch);
    free(calls->places.items);
    free(calls);
}

static const struct place *find_place(const struct tw_thread_calls *calls, tw_thread_number thread)
{
    uint32_t number = tw_map_get(&calls->place_numbers, thread, BY_THREAD_NUMBER);

    if (!number)
        number = tw_map_get(&calls->place_numbers,
                            (uint64_t)tw_thread_at(calls->processes, thread)->tid.number, BY_TID);
    return number ? &calls->places.items[number - 1] : NULL;
}

static struct tw_range shifted(struct tw_range range, int64_t by_ns)
{
    return (struct tw_range){ tw_time_clamp(range.start_ns + by_ns),
                              tw_time_clamp(range.end_ns + by_ns) };
}

static struct tw_str name_of(struct tw_thread_calls *calls, const struct source *source,
                             const struct tw_interval *call)
{
    return tw_stacks_call_name(source->stacks, source->symbols, call->value, &calls->scratch);
}

bool tw_thread_calls_open(struct tw_thread_calls *calls, tw_thread_number thread,
                          struct tw_range range, struct tw_buffer *names, struct tw_error *err)
{
    const struct place *place = find_place(calls, thread);

    if (!place)
        return true;
    const struct tw_state *state = place->source->stacks->state;
    tw_attr frame = tw_state_first_child(state, place->calls);
    struct tw_interval call;

    range = shifted(range, -place->source->offset_ns);
    for (size_t depth = 0; frame && depth < TW_MAX_OPEN_CALLS; depth++) {
        if (!tw_state_readers_at(&calls->readers, state, frame, range.start_ns, &call, err))
            return false;
        if (!call.value.type || call.end_ns < range.end_ns)
            break;
        tw_buffer_add_sized(names, name_of(calls, place->source, &call));
        frame = tw_state_next_sibling(state, frame);
    }
    return tw_buffer_check(&calls->scratch, err);
}

bool tw_thread_calls_longest(struct tw_thread_calls *calls, tw_thread_number thread,
                             struct tw_str function, bool unfinished, struct tw_range range,
                             struct tw_range *longest, bool *found, struct tw_error *err)
{
    const struct place *place = find_place(calls, thread);

    if (!place)
        return true;
    const struct tw_state *state = place->source->stacks->state;
    struct tw_intervals cursor = { 0 };
    enum tw_step step = TW_STEP_END;
    struct tw_interval call;

    range = shifted(range, -place->source->offset_ns);
    for (tw_attr frame = tw_state_first_child(state, place->calls); frame && step != TW_STEP_FAILED;
         frame = tw_state_next_sibling(state, frame)) {
        tw_intervals_seek(&cursor, state, frame, range.start_ns);
        while ((step = tw_intervals_next(&cursor, &call, err)) == TW_STEP_ITEM &&
               call.start_ns <= range.end_ns) {
            if (!call.value.type ||
                unfinished != (bool)(call.detail.second & TW_FRAME_UNFINISHED) ||
                call.end_ns - call.start_ns <= longest->end_ns - longest->start_ns ||
                !tw_str_equal(name_of(calls, place->source, &call), function))
                continue;
            *longest =
                shifted((struct tw_range){ call.start_ns, call.end_ns }, place->source->offset_ns);
            *found = true;
        }
    }
    tw_intervals_free(&cursor);
    return step != TW_STEP_FAILED;
}
