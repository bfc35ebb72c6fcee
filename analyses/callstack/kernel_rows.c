#include "analyses/callstack/kernel_rows.h"

#include "analyses/callstack/analysis.h"
#include "analyses/common/processes/model.h"
#include "analyses/workspace/experiment.h"

uint32_t tw_kernel_row_id(const struct tw_stacks *stacks, const struct tw_stack *stack)
{
    return (uint32_t)(stacks->owners.count + (size_t)(stack - stacks->stacks.items));
}

const struct tw_stack *tw_kernel_row_stack(const struct tw_stacks *stacks, uint32_t entry)
{
    size_t first = stacks->owners.count;

    return entry >= first && entry - first < stacks->stacks.count
               ? &stacks->stacks.items[entry - first]
               : NULL;
}

void tw_kernel_rows_free(struct tw_kernel_rows *rows)
{
    for (size_t i = 0; i < rows->sources.count; i++) {
        free(rows->sources.items[i].same_tid);
        tw_user_threads_destroy(rows->sources.items[i].user_threads);
    }
    free(rows->sources.items);
    tw_map_free(&rows->first_lifetimes);
}

/* A trace that does not name its host may be from any. */
static bool could_share_threads(const struct tw_view *view, const struct tw_kernel_source *source)
{
    const struct tw_event_index *ours = tw_index_events(view->index);
    const struct tw_event_index *theirs = tw_index_events(source->view.index);
    const char *our_host = tw_notes_get(&ours->notes, TW_PROPERTY_HOST);
    const char *their_host = tw_notes_get(&theirs->notes, TW_PROPERTY_HOST);
    struct tw_range span = tw_clock_convert_range(&source->clocks, ours->span);

    return (!our_host || !their_host || strcmp(our_host, their_host) == 0) &&
           span.start_ns <= theirs->span.end_ns && span.end_ns >= theirs->span.start_ns;
}

static bool list_lifetimes(struct tw_kernel_rows *rows, struct tw_error *err)
{
    struct tw_kernel_source *source = tw_array_last(&rows->sources);
    const struct tw_kernel_result *kernel = source->view.result;
    size_t place = rows->sources.count - 1;

    source->same_tid = tw_alloc(kernel->thread_attrs.count, sizeof *source->same_tid, err);
    source->user_threads = tw_user_threads_create(kernel, err);
    if (!source->same_tid || !source->user_threads)
        return false;
    for (tw_thread_number number = (tw_thread_number)kernel->thread_attrs.count; number-- > 1;) {
        int64_t tid = tw_thread_at(kernel->processes, number)->tid.number;

        if (!kernel->thread_attrs.items[number] || tid <= 0)
            continue;
        source->same_tid[number] = tw_map_get(&rows->first_lifetimes, (uint64_t)tid, place);
        if (!tw_map_put(&rows->first_lifetimes, (uint64_t)tid, place, number))
            return tw_fail_memory(err);
    }
    return true;
}

static bool add_source(struct tw_kernel_rows *rows, const struct tw_trace *trace,
                       struct tw_error *err)
{
    struct tw_kernel_source source = { .view = *rows->view };
    struct tw_error failed;

    if (trace) {
        source.view.trace = trace;
        source.view.trace_name = trace->name;
        source.view.index = trace->index;
        source.view.clock = tw_trace_clock(trace);
        source.clocks =
            (struct tw_clock_pair){ tw_trace_clock(rows->view->trace), source.view.clock };
    }
    const struct tw_kernel_result *kernel = source.view.result =
        tw_index_result(source.view.index, &tw_kernel_analysis, &failed);

    if (!kernel || !kernel->thread_attrs.count || !could_share_threads(rows->view, &source))
        return true;
    /* The trace's own stacks know their threads' numbers. */
    bool needs_tids = trace || rows->stacks != tw_index_result(rows->view->index,
                                                               &tw_callstack_analysis, &failed);

    return (tw_array_push(&rows->sources, source) || tw_fail_memory(err)) &&
           (!needs_tids || list_lifetimes(rows, err));
}

bool tw_kernel_rows_prepare(struct tw_kernel_rows *rows, struct tw_error *err)
{
    const struct tw_experiment *experiment = rows->view->experiment;

    if (rows->is_prepared)
        return true;
    rows->is_prepared = true;
    rows->processes = tw_index_result(rows->view->index, &tw_processes_analysis, err);
    bool ok = rows->processes && add_source(rows, NULL, err);

    for (size_t i = 0; ok && experiment && i < experiment->trace_count; i++) {
        if (experiment->traces[i].index != rows->view->index)
            ok = add_source(rows, &experiment->traces[i], err);
    }
    return ok;
}

/* Of a tid's lifetimes, the first that had not ended by `seen_ns`. */
static tw_thread_number lifetime_at(const struct tw_kernel_rows *rows, size_t place, int64_t tid,
                                    int64_t seen_ns)
{
    const struct tw_kernel_source *source = &rows->sources.items[place];
    const struct tw_kernel_result *kernel = source->view.result;
    tw_thread_number number = tw_map_get(&rows->first_lifetimes, (uint64_t)tid, place);

    while (number && tw_thread_at(kernel->processes, number)->life.end_ns <
                         tw_clock_convert(&source->clocks, seen_ns))
        number = source->same_tid[number];
    return number;
}

bool tw_kernel_thread_find(const struct tw_kernel_rows *rows, const struct tw_stack *stack,
                           struct tw_kernel_thread *found)
{
    const struct tw_state *state = rows->stacks->state;
    struct tw_value tid = tw_stacks_id(rows->stacks, stack->thread);
    uint64_t own = (uint64_t)tw_state_fact(state, stack->thread, TW_FACT_THREAD).integer;

    if (own >= rows->processes->threads.count)
        own = 0;
    int64_t seen_ns = own ? tw_thread_at(rows->processes, (tw_thread_number)own)->life.start_ns
                          : tw_state_span(state).start_ns;

    for (size_t i = 0; i < rows->sources.count; i++) {
        const struct tw_kernel_source *source = &rows->sources.items[i];
        const struct tw_kernel_result *kernel = source->view.result;
        tw_thread_number number = 0;

        if (own && source->view.index == rows->view->index)
            number = (tw_thread_number)own;
        else if (tw_thread_has_inner_ids(rows->processes, (tw_thread_number)own))
            number =
                tw_user_threads_find(source->user_threads, rows->processes, (tw_thread_number)own,
                                     tw_clock_convert(&source->clocks, seen_ns));
        else if (tid.type == TW_VALUE_INTEGER)
            number = lifetime_at(rows, i, tid.integer, seen_ns);
        if (number && number < kernel->thread_attrs.count && kernel->thread_attrs.items[number]) {
            *found =
                (struct tw_kernel_thread){ source, number, kernel->thread_attrs.items[number] };
            return true;
        }
    }
    return false;
}

/* Passes on a row of Thread Status under another id, in the time of the calls. */
struct relay {
    struct tw_sink sink;
    struct tw_sink *to;
    uint32_t entry;
    const struct tw_clock_pair *clocks;
};

static void follow_search(struct relay *relay)
{
    relay->sink.skip_until_ns =
        tw_clock_convert(relay->clocks, tw_time_clamp(relay->to->skip_until_ns));
}

static void relay_row(struct tw_sink *sink, uint32_t entry)
{
    struct relay *relay = (struct relay *)sink;

    (void)entry;
    relay->to->row(relay->to, relay->entry);
    follow_search(relay);
}

static void relay_state(struct tw_sink *sink, int64_t start_ns, int64_t end_ns,
                        const struct tw_look *look)
{
    struct relay *relay = (struct relay *)sink;
    struct tw_range times =
        tw_clock_convert_range_back(relay->clocks, (struct tw_range){ start_ns, end_ns });

    relay->to->state(relay->to, times.start_ns, times.end_ns, look);
    follow_search(relay);
}

bool tw_kernel_row_send(const struct tw_kernel_rows *rows, const struct tw_stack *stack,
                        struct tw_window window, struct tw_sink *sink, struct tw_error *err)
{
    struct tw_kernel_thread thread;

    if (!stack->calls || !tw_kernel_thread_find(rows, stack, &thread))
        return true;
    struct relay relay = { { .row = relay_row, .state = relay_state },
                           sink,
                           tw_kernel_row_id(rows->stacks, stack),
                           &thread.source->clocks };

    window.range = tw_clock_convert_range(relay.clocks, window.range);
    return tw_thread_status_output.rows(&thread.source->view, &thread.attr, 1, window, &relay.sink,
                                        err);
}

bool tw_kernel_row_describe(const struct tw_kernel_rows *rows, const struct tw_stack *stack,
                            int64_t ts_ns, struct tw_sink *sink, struct tw_error *err)
{
    struct tw_kernel_thread thread;

    if (!tw_kernel_thread_find(rows, stack, &thread))
        return true;
    struct tw_element element = { TW_ELEMENT_STATE, thread.attr,
                                  tw_clock_convert(&thread.source->clocks, ts_ns) };

    return tw_thread_status_output.tooltip(&thread.source->view, element, sink, err);
}
