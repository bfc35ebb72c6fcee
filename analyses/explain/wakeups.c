#include "analyses/explain/wakeups.h"

#include "analyses/common/causes/readers.h"
#include "analyses/kernel/split.h"
#include "analyses/kernel/syscalls.h"

struct wakeups {
    const struct tw_kernel_result *kernel;
    struct tw_syscall_namer syscalls;
    struct tw_state_readers readers;
};

static bool applies(const void *kernel)
{
    return ((const struct tw_kernel_result *)kernel)->thread_attrs.count > 0;
}

static void *open_wakeups(struct tw_experiment *experiment, const struct tw_trace *trace,
                          const void *kernel, struct tw_error *err)
{
    struct wakeups *wakeups = tw_alloc(1, sizeof *wakeups, err);

    (void)experiment;
    if (wakeups) {
        wakeups->kernel = kernel;
        wakeups->syscalls = tw_syscall_namer_of(kernel, trace->index);
    }
    return wakeups;
}

static void close_wakeups(void *state)
{
    tw_state_readers_free(&((struct wakeups *)state)->readers);
    free(state);
}

static bool is_before_birth(const struct tw_interval *interval)
{
    return interval->start_ns == INT64_MIN && interval->end_ns != INT64_MAX;
}

/* The thread that was waited for during `interval`, or 0. A trace that lost events can show a
 * waker asleep when it woke another, or threads that woke each other: such links are dropped. */
static tw_thread_number awaited(const struct tw_kernel_result *kernel, tw_attr attr,
                                const struct tw_interval *interval,
                                const struct tw_cause_query *query)
{
    struct tw_waker waker = tw_waker_of(interval);
    uint64_t thread = waker.cause == TW_CAUSE_THREAD ? waker.who : 0;

    if (is_before_birth(interval))
        thread = (uint64_t)tw_state_fact(kernel->state, attr, "started_by").integer;
    if (!tw_is_scheduled(kernel, thread) || interval->end_ns > query->due_ns ||
        tw_cause_is_waiting(query, tw_thread_place(query->place.trace, (tw_thread_number)thread)))
        return 0;
    return (tw_thread_number)thread;
}

static bool is_inferred(const struct tw_kernel_result *kernel, tw_attr attr,
                        const struct tw_interval *interval)
{
    if (!is_before_birth(interval))
        return tw_kernel_is_inferred(kernel, interval);
    struct tw_value doubts = tw_state_fact(kernel->state, attr, "start_doubts");

    return tw_evidence_doubts(&kernel->evidence, (unsigned)doubts.integer,
                              (struct tw_range){ interval->end_ns, interval->end_ns });
}

static bool describe_sleep(struct wakeups *wakeups, tw_thread_number thread,
                           const struct tw_interval *sleep, struct tw_cause_step *step,
                           struct tw_error *err)
{
    const struct tw_kernel_result *kernel = wakeups->kernel;
    const char *cause = tw_cause_name(tw_waker_of(sleep).cause);
    struct tw_syscall syscall = { 0 };
    struct tw_interval before;

    if (!tw_state_readers_at(&wakeups->readers, kernel->state, kernel->thread_attrs.items[thread],
                             sleep->start_ns - 1, &before, err))
        return false;
    if (tw_status_of(&before) == TW_STATUS_SYSCALL)
        syscall = tw_syscall_at(kernel, thread, before.start_ns, before.detail.second);
    step->whole = (struct tw_range){ sleep->start_ns, sleep->end_ns };
    step->cause = tw_str_of(cause ? cause : "");
    step->fields[0] =
        (struct tw_step_field){ "device",
                                tw_cell_text(tw_kernel_device(kernel, tw_waker_of(sleep))) };
    step->fields[1] =
        (struct tw_step_field){ "syscall",
                                tw_cell_text(tw_syscall_label(&wakeups->syscalls, syscall)) };
    return true;
}

static bool explain(void *state, struct tw_cause_query *query, struct tw_error *err)
{
    static const enum tw_step_state states[TW_ACTIVITY_COUNT] = {
        TW_STATE_RUNNING, TW_STATE_RUNNABLE, TW_STATE_BLOCKED, TW_STATE_UNKNOWN
    };
    struct wakeups *wakeups = state;
    const struct tw_kernel_result *kernel = wakeups->kernel;
    const int64_t first_ns = tw_state_span(kernel->state).start_ns;
    struct tw_interval interval;

    if (!tw_is_scheduled(kernel, query->place.id))
        return true;
    if (query->at_ns <= first_ns) {
        tw_cause_stay(query, query->floor_ns, &(struct tw_cause_step){ TW_STATE_UNKNOWN });
        return true;
    }
    const tw_attr attr = kernel->thread_attrs.items[query->place.id];

    if (!tw_state_readers_at(&wakeups->readers, kernel->state, attr, query->at_ns - 1, &interval,
                             err))
        return false;
    tw_kernel_revise(kernel, &interval);
    const int64_t start_ns = TW_MAX(interval.start_ns, first_ns);
    const tw_thread_number waker = awaited(kernel, attr, &interval, query);
    struct tw_cause_step step = { states[tw_activity_of(&interval)],
                                  .is_inferred = is_inferred(kernel, attr, &interval) };

    if (waker && tw_cause_visit(query, start_ns, tw_thread_place(query->place.trace, waker),
                                &(struct tw_cause_step){ .link = TW_WAKEUP_LINK,
                                                         .is_inferred = step.is_inferred,
                                                         .whole = { start_ns, interval.end_ns } }))
        return true;
    if (step.state == TW_STATE_BLOCKED &&
        !describe_sleep(wakeups, (tw_thread_number)query->place.id, &interval, &step, err))
        return false;
    tw_cause_stay(query, start_ns, &step);
    return true;
}

const struct tw_cause_source tw_wakeup_causes = {
    .rank = TW_RANK_SCHEDULER,
    .applies = applies,
    .open = open_wakeups,
    .close = close_wakeups,
    .explain = explain,
};
