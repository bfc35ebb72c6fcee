#include "readers/funcgraph/stacks.h"

#include "readers/ftrace/graph.h"
#include "readers/funcgraph/markers.h"

enum {
    PRINTED_STEP_NS = 1000,
    MAX_THREADS = 1 << 20,
    MAX_OPEN_CALLS = 1 << 21,
};

struct frame {
    int64_t start_ns, depth;
    tw_name function;
    tw_name batch_name; /* The same in the batch numbered `batch`. */
    uint64_t batch;
};

struct tw_graph_thread {
    int64_t reached_ns; /* Its next call begins here or later. */
    TW_ARRAY(struct frame) frames;
};

/* One event being fitted. It is known by its index, since adding to the batch moves it. */
struct fitting {
    struct tw_graph_stacks *stacks;
    struct tw_graph_thread *thread;
    struct tw_batch *batch;
    size_t index;
};

void tw_graph_stacks_free(struct tw_graph_stacks *stacks)
{
    for (size_t i = 0; i < stacks->threads.count; i++)
        free(stacks->threads.items[i].frames.items);
    free(stacks->threads.items);
    tw_map_free(&stacks->numbers);
    tw_names_free(&stacks->functions);
    tw_name_map_free(&stacks->batch_names);
}

static struct tw_event *event_of(const struct fitting *fit)
{
    return &fit->batch->events.items[fit->index];
}

static int64_t depth_of(const struct fitting *fit)
{
    return event_of(fit)->slot.number[TW_GRAPH_DEPTH_SLOT];
}

/* Each CPU has an idle thread of its own, and one that stands for a thread that is not known. */
static struct tw_graph_thread *thread_of(struct tw_graph_stacks *stacks,
                                         const struct tw_event *event, struct tw_error *err)
{
    uint64_t tid = (uint64_t)(event->flags & TW_EVENT_TEXT_TID ? TW_NO_ID : event->tid);
    uint64_t cpu = (int64_t)tid <= 0 ? (uint64_t)event->cpu : 0;
    uint32_t number = tw_map_get(&stacks->numbers, tid, cpu);

    if (number)
        return &stacks->threads.items[number - 1];
    if (stacks->threads.count == MAX_THREADS)
        tw_error_set(err, TW_ERR_LIMIT, "the trace has more than %d threads", MAX_THREADS);
    else if (tw_array_extend(&stacks->threads, stacks->threads.count + 1) &&
             tw_map_put(&stacks->numbers, tid, cpu, (uint32_t)stacks->threads.count))
        return tw_array_last(&stacks->threads);
    else
        tw_fail_memory(err);
    return NULL;
}

static struct tw_event *derive(const struct fitting *fit, enum tw_event_kind kind, int64_t ts_ns)
{
    const struct tw_event model = *event_of(fit);
    struct tw_event *event = tw_batch_add(fit->batch, ts_ns, model.name);

    event->kind = kind;
    event->flags = model.flags | TW_EVENT_DERIVED;
    event->tid = model.tid;
    event->pid = model.pid;
    event->cpu = model.cpu;
    return event;
}

static struct frame pop(const struct fitting *fit)
{
    fit->stacks->open_calls--;
    return fit->thread->frames.items[--fit->thread->frames.count];
}

/* Ends the calls deeper than `depth`, whose own ends were lost, where the thread was last seen. */
static void unwind_to(const struct fitting *fit, int64_t depth)
{
    struct tw_graph_thread *thread = fit->thread;
    size_t count = 0;

    for (; thread->frames.count && tw_array_last(&thread->frames)->depth > depth; count++) {
        pop(fit);
        derive(fit, TW_EVENT_CALL_END, thread->reached_ns);
    }
    if (!count)
        return;
    tw_notes_warn(&fit->batch->notes, TW_WARN_MISSING_END, count, TW_TIME(thread->reached_ns));
    /* These ends are appended to the batch, so the next call must begin later for them to sort
     * before it. */
    thread->reached_ns = tw_time_clamp(thread->reached_ns + 1);
}

/* With no times, a call follows the one before it, and an outermost one follows all before it. */
static int64_t earliest_time(const struct fitting *fit)
{
    if (!fit->stacks->invents_times)
        return TW_MAX(event_of(fit)->ts_ns, fit->thread->reached_ns);
    return fit->thread->frames.count ? fit->thread->reached_ns : fit->stacks->latest_ns;
}

static bool begin(const struct fitting *fit, struct tw_error *err)
{
    unwind_to(fit, depth_of(fit) - 1);
    struct tw_graph_stacks *stacks = fit->stacks;
    struct tw_event *event = event_of(fit);

    event->ts_ns = TW_MAX(earliest_time(fit), fit->thread->reached_ns);
    if (event->kind == TW_EVENT_CALL_COMPLETE) {
        int64_t least_ns = stacks->invents_times && !event->call.duration_ns ? PRINTED_STEP_NS : 0;

        event->call.duration_ns =
            TW_MIN(event->call.duration_ns + least_ns, TW_TIME_MAX - event->ts_ns);
        return true;
    }
    if (++stacks->open_calls > MAX_OPEN_CALLS)
        return tw_fail(err, TW_ERR_LIMIT, "more than %d calls are open at once", MAX_OPEN_CALLS);
    tw_name function = tw_name_map_get(&stacks->batch_names, event->call.name);

    return tw_array_push(&fit->thread->frames,
                         (struct frame){ event->ts_ns, depth_of(fit), function, event->call.name,
                                         stacks->batch }) ||
           tw_fail_memory(err);
}

/* With a threshold set, the kernel prints only ends, each with its name and its duration. */
static void end_alone(const struct fitting *fit)
{
    struct tw_event *event = event_of(fit);
    tw_name name = event->call.name;
    int64_t duration_ns = event->call.duration_ns;

    event->kind = TW_EVENT_OTHER;
    event->ts_ns = earliest_time(fit);
    if (fit->stacks->has_begins || !name || !duration_ns) {
        tw_notes_warn(&fit->batch->notes, TW_WARN_UNMATCHED_END, 1, TW_TIME(event->ts_ns));
        return;
    }
    if (fit->stacks->invents_times)
        event->ts_ns = tw_time_clamp(event->ts_ns + duration_ns);
    struct tw_event *whole = derive(fit, TW_EVENT_CALL_COMPLETE, event->ts_ns - duration_ns);

    whole->call.name = name;
    whole->call.duration_ns = duration_ns;
}

static void end(const struct fitting *fit)
{
    unwind_to(fit, depth_of(fit));
    if (!fit->thread->frames.count || tw_array_last(&fit->thread->frames)->depth != depth_of(fit)) {
        end_alone(fit);
        return;
    }
    struct tw_event *event = event_of(fit);
    int64_t earliest_ns = earliest_time(fit);
    struct frame frame = pop(fit);
    int64_t measured_ns = tw_time_clamp(frame.start_ns + event->call.duration_ns);

    /* The duration says where in the printed microsecond the call ended. */
    if (!fit->stacks->invents_times)
        measured_ns = TW_MIN(measured_ns, event->ts_ns + PRINTED_STEP_NS - 1);
    event->ts_ns = TW_MAX(earliest_ns, measured_ns);
    if (!event->call.name)
        event->call.name = frame.batch == fit->stacks->batch
                               ? frame.batch_name
                               : tw_batch_intern(fit->batch, tw_names_text(&fit->stacks->functions,
                                                                           frame.function));
}

static bool fit_event(struct fitting *fit, struct tw_error *err)
{
    struct tw_event *event = event_of(fit);
    bool is_call = tw_is_graph_call(event);

    if (!is_call)
        tw_move_marker_aside(fit->batch, event);
    if (event->flags & TW_EVENT_UNTIMED || (!is_call && !fit->stacks->invents_times))
        return true;
    fit->thread = thread_of(fit->stacks, event, err);
    if (!fit->thread)
        return false;
    if (!is_call)
        event->ts_ns = earliest_time(fit);
    else if (event->kind == TW_EVENT_CALL_END)
        end(fit);
    else if (!begin(fit, err))
        return false;
    fit->thread->reached_ns = tw_event_end_ns(event_of(fit));
    fit->stacks->latest_ns = TW_MAX(fit->stacks->latest_ns, fit->thread->reached_ns);
    return true;
}

bool tw_graph_stacks_fit(struct tw_graph_stacks *stacks, struct tw_batch *batch,
                         struct tw_error *err)
{
    size_t count = batch->events.count;

    stacks->batch++;
    if (!tw_name_map_bind(&stacks->batch_names, &batch->names, &stacks->functions))
        return tw_fail_memory(err);
    for (size_t i = 0; i < count && !stacks->has_begins; i++) {
        const struct tw_event *event = &batch->events.items[i];

        stacks->has_begins = tw_is_graph_call(event) && event->kind != TW_EVENT_CALL_END;
    }
    for (size_t i = 0; i < count; i++) {
        if (!fit_event(&(struct fitting){ stacks, NULL, batch, i }, err))
            return false;
    }
    return tw_names_check(&stacks->functions, err);
}
