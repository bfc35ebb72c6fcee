/* Kernel events in; the exact intervals of threads and CPUs, and the latencies, out. */
#include <inttypes.h>

#include "analyses/engine/tracker.h"
#include "analyses/kernel/analysis.h"
#include "readers/common/linux/tracepoints.h"
#include "tests/unit/events.h"
#include "tests/unit/support.h"

enum { END_NS = 100, IDLE = 0, NET_RX = 3 };

static struct tw_store *store;
static struct tw_kernel_result *kernel;

static void analyse(void)
{
    const struct tw_analysis_class *analysis = &tw_kernel_analysis;
    const struct tw_range span = { 0, END_NS };
    const void *sources[] = { tw_tracker_processes(tw_trace.tracker) };
    struct tw_budget budget = { TW_MIB(1) };
    struct tw_notes notes = { 0 };
    struct tw_error err;

    store = tw_store_create(tw_test_path("kernel").text, NULL, &err);
    assert_ok(store, &err);
    const struct tw_build build = {
        .store = store, .budget = &budget, .notes = &notes, .processes = sources[0]
    };
    void *builder = analysis->begin(&build, &err);

    assert_ok(builder, &err);
    tw_test_follow();
    assert_ok(analysis->consume(builder, &tw_trace.feed, &err), &err);
    assert_ok(tw_tracker_finish(tw_trace.tracker, span, &err), &err);
    assert_ok(analysis->finish(builder, span, &err), &err);
    analysis->discard(builder);
    tw_notes_free(&notes);
    kernel = analysis->open(store, sources, &err);
    assert_ok(kernel, &err);
}

static int end_test(void **state)
{
    if (kernel)
        tw_kernel_analysis.close(kernel);
    tw_store_close(store);
    kernel = NULL;
    store = NULL;
    return tw_test_trace_end(state);
}

static void add_times(struct tw_buffer *out, int64_t start_ns, int64_t end_ns)
{
    tw_buffer_printf(out, "%s%" PRId64 "-%" PRId64 " ", out->size ? ", " : "", start_ns, end_ns);
}

static void add_name(struct tw_buffer *out, tw_name name)
{
    tw_buffer_add_str(out, tw_names_text(tw_state_names(kernel->state), name));
}

static int64_t tid_of(tw_thread_number number)
{
    return tw_thread_at(kernel->processes, number)->tid.number;
}

static void add_thread_details(struct tw_buffer *out, const struct tw_interval *interval)
{
    struct tw_waker waker = tw_waker_of(interval);

    if (tw_status_of(interval) == TW_STATUS_SYSCALL) {
        tw_buffer_printf(out, " ");
        add_name(out, interval->detail.second);
    }
    if (interval->detail.first)
        tw_buffer_printf(out, "@%" PRIu32, interval->detail.first - 1);
    if (waker.cause == TW_CAUSE_THREAD)
        tw_buffer_printf(out, " by %" PRId64, tid_of(waker.who));
    else if (waker.cause)
        tw_buffer_printf(out, " by %s", tw_cause_name(waker.cause));
    if (tw_kernel_is_inferred(kernel, interval))
        tw_buffer_printf(out, "?");
}

/* The intervals that are not null, each as "start-end value". A thread's go on with "@CPU", "by
 * WAKER", and "?" if that is inferred. */
static struct tw_buffer intervals_of(tw_attr attr, bool is_thread)
{
    static const char *const words[TW_STATUS_COUNT] = {
        [TW_STATUS_UNKNOWN] = "unknown", [TW_STATUS_USER] = "user",
        [TW_STATUS_SYSCALL] = "call",    [TW_STATUS_INTERRUPT] = "irq",
        [TW_STATUS_BLOCKED] = "blocked", [TW_STATUS_WAIT_CPU] = "ready",
        [TW_STATUS_WAIT] = "wait",       [TW_STATUS_IDLE] = "idle",
        [TW_STATUS_SOFTIRQ] = "softirq", [TW_STATUS_SOFTIRQ_RAISED] = "raised",
    };
    struct tw_intervals cursor = { 0 };
    struct tw_interval interval;
    struct tw_buffer out = { 0 };
    struct tw_error err;
    enum tw_step step;

    tw_intervals_seek_valued(&cursor, kernel->state, attr);
    while ((step = tw_intervals_next(&cursor, &interval, &err)) == TW_STEP_ITEM) {
        if (is_thread)
            tw_kernel_revise(kernel, &interval);
        add_times(&out, interval.start_ns, interval.end_ns);
        if (tw_status_of(&interval))
            tw_buffer_printf(&out, "%s", words[tw_status_of(&interval)]);
        else
            tw_state_format(kernel->state, interval.value, &out);
        if (is_thread)
            add_thread_details(&out, &interval);
    }
    tw_intervals_free(&cursor);
    assert_ok(step == TW_STEP_END, &err);
    return out;
}

static struct tw_buffer thread_at(int64_t tid, int64_t ts_ns)
{
    tw_thread_number number = tw_kernel_find_thread(kernel, tid, (struct tw_range){ ts_ns, ts_ns });

    assert_true(number);
    return intervals_of(kernel->thread_attrs.items[number], true);
}

static struct tw_buffer thread(int64_t tid)
{
    return thread_at(tid, 0);
}

static struct tw_buffer row(const char *path)
{
    tw_attrs found = { 0 };

    assert_true(tw_state_match(kernel->state, TW_ROOT_ATTR, path, &found) && found.count == 1);
    tw_attr attr = found.items[0];

    free(found.items);
    return intervals_of(attr, false);
}

static bool add_segments(struct tw_segment_scan *scan, const struct tw_segment *segments,
                         size_t count, struct tw_error *err)
{
    for (size_t i = 0; i < count; i++) {
        add_times(scan->context, segments[i].start_ns, segments[i].end_ns);
        tw_buffer_printf(scan->context, "of %" PRId64, tid_of(segments[i].owner));
    }
    return tw_buffer_check(scan->context, err);
}

static struct tw_buffer segments_of(struct tw_segment_list_set lists)
{
    struct tw_buffer out = { 0 };
    struct tw_segment_scan scan = { .range = { 0, END_NS }, .take = add_segments, .context = &out };
    struct tw_error err;

    assert_ok(tw_segment_list_set_scan(&lists, &scan, &err), &err);
    return out;
}

static struct tw_buffer wakeups(void)
{
    return segments_of(tw_latencies_wakeups(&kernel->latencies));
}

static struct tw_buffer syscalls(void)
{
    return segments_of(tw_latencies_syscalls(&kernel->latencies));
}

static void on_cpu(int16_t cpu)
{
    tw_trace.cpu = cpu;
}

static void preempt(int64_t ts_ns, int64_t tid, int64_t next_tid)
{
    tw_test_switch(ts_ns, tid, TW_LEAVE_PREEMPTED, next_tid);
}

static void block(int64_t ts_ns, int64_t tid, int64_t next_tid)
{
    tw_test_switch(ts_ns, tid, TW_LEAVE_BLOCKED, next_tid);
}

static struct tw_event *wake(int64_t ts_ns, int64_t tid, enum tw_wakeup kind, int64_t woken_tid)
{
    struct tw_event *event = tw_test_task(ts_ns, tid, TW_EVENT_WAKEUP, woken_tid);

    event->variant = kind;
    event->flags = TW_EVENT_IN_TASK;
    return event;
}

static void migrate(int64_t ts_ns, int64_t tid, int64_t moved_tid, int64_t cpu)
{
    tw_test_task(ts_ns, tid, TW_EVENT_MIGRATE, moved_tid)->task.target_cpu = cpu;
}

static void irq(int64_t ts_ns, int64_t tid, enum tw_event_kind kind, int64_t vector)
{
    tw_test_event(ts_ns, tid, kind)->irq.vector = vector;
}

static void enter(int64_t ts_ns, int64_t tid, const char *name)
{
    tw_test_event(ts_ns, tid, TW_EVENT_SYSCALL_ENTRY)->syscall.name = tw_test_name(name);
}

static void leave(int64_t ts_ns, int64_t tid, const char *name)
{
    tw_test_event(ts_ns, tid, TW_EVENT_SYSCALL_EXIT)->syscall.name = tw_test_name(name);
}

static void tick(int64_t ts_ns, int64_t tid)
{
    tw_test_event(ts_ns, tid, TW_EVENT_OTHER);
}

/* As ftrace tells it: with no time, just before the CPU's next event. */
static void lose_events(int64_t next_ns)
{
    struct tw_event *event = tw_test_event(next_ns, TW_NO_ID, TW_EVENT_LOST);

    event->flags = TW_EVENT_UNTIMED | TW_EVENT_DERIVED;
    event->variant = TW_LOST_ANY;
}

static void a_switch_changes_both_threads_and_the_cpu_at_its_instant(void **state)
{
    (void)state;
    preempt(10, IDLE, 1);
    preempt(30, 1, 2);
    block(50, 2, 1);
    tw_test_switch(70, 1, TW_LEAVE_UNKNOWN, IDLE);
    analyse();
    assert_text(thread(1), "10-30 user@0, 30-50 ready@0, 50-70 user@0, 70-100 wait@0");
    assert_text(thread(2), "30-50 user@0, 50-100 blocked@0");
    assert_text(row("CPUs/0/Current_thread"), "10-30 1, 30-50 2, 50-70 1");
    assert_text(row("CPUs/0/Status"), "10-30 user, 30-50 user, 50-70 user, 70-100 idle");
}

static void a_run_of_no_length_leaves_no_interval_and_one_of_a_nanosecond_does(void **state)
{
    (void)state;
    preempt(10, IDLE, 1);
    block(10, 1, 2);
    block(11, 2, IDLE);
    analyse();
    assert_text(thread(1), "10-100 blocked@0");
    assert_text(thread(2), "10-11 user@0, 11-100 blocked@0");
}

static void the_first_of_two_wakeup_events_ends_the_sleep(void **state)
{
    (void)state;
    block(10, 1, 2);
    wake(20, 2, TW_WAKEUP_WAKING, 1);
    wake(25, 2, TW_WAKEUP_WOKEN, 1);
    preempt(30, 2, 1);
    analyse();
    assert_text(thread(1), "10-20 blocked@0 by 2, 20-30 ready@0, 30-100 user@0");
    assert_text(wakeups(), "20-30 of 1");
}

static void a_waker_without_sched_waking_is_inferred(void **state)
{
    (void)state;
    block(10, 1, 2);
    wake(20, 2, TW_WAKEUP_WOKEN, 1);
    analyse();
    assert_text(thread(1), "10-20 blocked@0 by 2?, 20-100 ready@0");
    assert_text(wakeups(), "");
}

static void a_wakeup_does_nothing_to_a_thread_that_runs_or_was_preempted(void **state)
{
    (void)state;
    preempt(10, 1, 2);
    wake(20, 2, TW_WAKEUP_WAKING, 1);
    wake(25, 2, TW_WAKEUP_WAKING, 2);
    preempt(30, 2, 1);
    analyse();
    assert_text(thread(1), "10-30 ready@0, 30-100 user@0");
    assert_text(thread(2), "10-30 user@0, 30-100 ready@0");
    assert_text(wakeups(), "");
}

static void a_waking_just_before_the_sleep_names_its_waker(void **state)
{
    (void)state;
    preempt(10, IDLE, 1);
    on_cpu(1);
    preempt(10, IDLE, 2);
    wake(19, 2, TW_WAKEUP_WAKING, 1);
    on_cpu(0);
    block(20, 1, IDLE);
    wake(22, IDLE, TW_WAKEUP_WOKEN, 1);
    analyse();
    assert_text(thread(1), "10-20 user@0, 20-22 blocked@0 by 2, 22-100 ready@0");
}

static void a_migration_moves_a_ready_thread_and_wakes_no_sleeper(void **state)
{
    (void)state;
    preempt(10, 1, 2);
    block(20, 2, 3);
    migrate(30, 3, 1, 1);
    migrate(30, 3, 2, 1);
    migrate(40, 3, 1, 1);
    on_cpu(1);
    preempt(50, IDLE, 1);
    analyse();
    assert_text(thread(1), "10-30 ready@0, 30-50 ready@1, 50-100 user@1");
    assert_text(thread(2), "10-20 user@0, 20-100 blocked@0");
}

static void two_cpus_may_report_a_move_in_either_order(void **state)
{
    (void)state;
    preempt(10, IDLE, 1);
    on_cpu(1);
    preempt(30, IDLE, 1);
    on_cpu(0);
    preempt(30, 1, 2);
    analyse();
    assert_text(thread(1), "10-30 user@0, 30-100 user@1");
    assert_text(row("CPUs/0/Current_thread"), "10-30 1, 30-100 2");
}

static void an_interrupt_inside_a_softirq_returns_to_it(void **state)
{
    (void)state;
    preempt(10, IDLE, 1);
    irq(15, 1, TW_EVENT_SOFTIRQ_RAISE, NET_RX);
    irq(20, 1, TW_EVENT_SOFTIRQ_ENTRY, NET_RX);
    irq(30, 1, TW_EVENT_IRQ_ENTRY, 9);
    irq(40, 1, TW_EVENT_IRQ_EXIT, 9);
    irq(50, 1, TW_EVENT_SOFTIRQ_EXIT, NET_RX);
    analyse();
    assert_text(thread(1), "10-20 user@0, 20-50 irq@0, 50-100 user@0");
    assert_text(row("CPUs/0/Status"),
                "10-20 user, 20-30 softirq, 30-40 irq, 40-50 softirq, 50-100 user");
    assert_text(row("CPUs/0/Soft_IRQs/3"), "15-20 raised, 20-50 softirq");
    assert_text(row("CPUs/0/IRQs/9"), "30-40 irq");
}

static void an_irq_runs_overall_while_any_cpu_handles_it(void **state)
{
    (void)state;
    irq(10, IDLE, TW_EVENT_IRQ_ENTRY, 9);
    on_cpu(1);
    irq(20, IDLE, TW_EVENT_IRQ_ENTRY, 9);
    irq(30, IDLE, TW_EVENT_IRQ_EXIT, 9);
    on_cpu(0);
    irq(40, IDLE, TW_EVENT_IRQ_EXIT, 9);
    analyse();
    assert_text(row("IRQs/9"), "10-40 irq");
    assert_text(row("CPUs/1/Status"), "20-30 irq, 30-100 idle");
}

static void a_switch_ends_a_handler_and_a_stray_exit_does_not(void **state)
{
    (void)state;
    preempt(10, IDLE, 1);
    irq(20, 1, TW_EVENT_IRQ_ENTRY, 9);
    irq(25, 1, TW_EVENT_IRQ_EXIT, 8);
    preempt(30, 1, 2);
    analyse();
    assert_text(row("CPUs/0/Status"), "10-20 user, 20-30 irq, 30-100 user");
    assert_text(row("CPUs/0/IRQs/9"), "20-30 irq");
}

static void a_handler_is_the_waker_until_its_exit(void **state)
{
    (void)state;
    block(10, 1, 2);
    block(15, 2, 3);
    irq(20, 3, TW_EVENT_SOFTIRQ_ENTRY, NET_RX);
    wake(30, 3, TW_WAKEUP_WAKING, 1)->flags = TW_EVENT_IN_SOFTIRQ;
    irq(30, 3, TW_EVENT_SOFTIRQ_EXIT, NET_RX);
    wake(30, 3, TW_WAKEUP_WAKING, 2);
    analyse();
    assert_text(thread(1), "10-30 blocked@0 by network, 30-100 ready@0");
    assert_text(thread(2), "10-15 user@0, 15-30 blocked@0 by 3, 30-100 ready@0");
}

static void a_system_call_goes_on_after_an_interrupt_and_a_sleep(void **state)
{
    (void)state;
    preempt(10, IDLE, 1);
    enter(20, 1, "read");
    irq(30, 1, TW_EVENT_IRQ_ENTRY, 9);
    irq(35, 1, TW_EVENT_IRQ_EXIT, 9);
    block(40, 1, IDLE);
    preempt(50, IDLE, 1);
    leave(60, 1, "read");
    analyse();
    assert_text(thread(1), "10-20 user@0, 20-30 call read@0, 30-35 irq@0, 35-40 call read@0, "
                           "40-50 blocked@0, 50-60 call read@0, 60-100 user@0");
    assert_text(syscalls(), "20-60 of 1");
}

static void only_its_own_exit_completes_a_system_call(void **state)
{
    (void)state;
    preempt(10, IDLE, 1);
    leave(15, 1, "poll");
    enter(20, 1, "read");
    leave(30, 1, "write");
    enter(40, 1, "read");
    leave(40, 1, "read");
    enter(50, 1, "poll");
    analyse();
    assert_text(syscalls(), "40-40 of 1");
}

static void a_child_is_ready_from_its_fork_and_returns_from_its_parents_call(void **state)
{
    (void)state;
    enter(10, 1, "clone");
    tw_test_fork(20, 1, TW_FORK_PROCESS, 2);
    leave(30, 1, "clone");
    preempt(40, 1, 2);
    leave(50, 2, "clone");
    analyse();
    assert_text(thread(2), "20-40 ready, 40-50 call clone@0, 50-100 user@0");
    assert_text(syscalls(), "10-30 of 1");
}

static void a_loss_makes_its_cpu_and_all_sleepers_unknown_from_its_last_event(void **state)
{
    (void)state;
    block(10, 1, 2);
    on_cpu(1);
    preempt(10, IDLE, 3);
    on_cpu(0);
    enter(20, 2, "read");
    tick(25, 2);
    lose_events(50);
    tick(50, 2);
    leave(60, 2, "read");
    analyse();
    assert_text(thread(1), "10-25 blocked@0, 25-100 unknown");
    assert_text(thread(2), "10-20 user@0, 20-25 call read@0, 25-50 unknown, 50-100 user@0");
    assert_text(thread(3), "10-100 user@1");
    assert_text(row("CPUs/0/Current_thread"), "10-25 2, 50-100 2");
    assert_text(syscalls(), "");
}

static void a_wakeup_is_timed_only_on_one_side_of_a_loss(void **state)
{
    (void)state;
    block(10, 1, 2);
    wake(20, 2, TW_WAKEUP_WAKING, 1);
    lose_events(40);
    block(40, 2, 1);
    wake(50, 1, TW_WAKEUP_WAKING, 2);
    preempt(60, 1, 2);
    analyse();
    assert_text(wakeups(), "50-60 of 2");
}

static void a_missing_switch_ends_the_run_at_its_last_event(void **state)
{
    (void)state;
    preempt(10, IDLE, 1);
    tick(20, 1);
    block(40, 2, IDLE);
    analyse();
    assert_text(thread(1), "10-20 user@0, 20-100 unknown");
    assert_text(row("CPUs/0/Current_thread"), "10-20 1");
}

static void an_exiting_thread_runs_until_its_last_switch(void **state)
{
    (void)state;
    preempt(10, IDLE, 1);
    tw_test_task(20, 1, TW_EVENT_EXIT, 1);
    preempt(30, 1, 2);
    preempt(40, 2, 1);
    tw_test_switch(50, 1, TW_LEAVE_DEAD, 2);
    analyse();
    assert_text(thread(1), "10-30 user@0, 30-40 ready@0, 40-50 user@0");
}

static void an_ambiguous_state_is_death_only_after_an_exit(void **state)
{
    (void)state;
    preempt(10, IDLE, 1);
    tw_test_task(20, 1, TW_EVENT_EXIT, 1);
    tw_test_switch(30, 1, TW_LEAVE_DEAD_OR_PARKED, 2);
    tw_test_switch(40, 2, TW_LEAVE_DEAD_OR_PARKED, 3);
    tw_test_switch(50, 3, TW_LEAVE_DEAD_OR_IDLE, IDLE);
    analyse();
    assert_text(thread(1), "10-30 user@0");
    assert_text(thread(2), "30-40 user@0, 40-100 blocked@0");
    assert_text(thread(3), "40-50 user@0, 50-100 blocked@0");
}

static void a_reused_tid_starts_afresh_whether_or_not_its_free_was_seen(void **state)
{
    (void)state;
    enter(5, 1, "read");
    block(10, 1, 2);
    block(20, 2, 3);
    tw_test_task(30, 3, TW_EVENT_FREE, 2);
    tw_test_fork(40, 3, TW_FORK_PROCESS, 1);
    tw_test_fork(40, 3, TW_FORK_PROCESS, 2);
    preempt(50, 3, 1);
    analyse();
    assert_text(thread_at(1, 39), "5-10 call read@0, 10-40 blocked@0");
    assert_text(thread_at(1, 41), "40-50 ready, 50-100 user@0");
    assert_text(thread_at(2, 29), "10-20 user@0, 20-30 blocked@0");
    assert_text(thread_at(2, 41), "40-100 ready");
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, tw_test_trace_begin, end_test)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_switch_changes_both_threads_and_the_cpu_at_its_instant),
        TEST(a_run_of_no_length_leaves_no_interval_and_one_of_a_nanosecond_does),
        TEST(the_first_of_two_wakeup_events_ends_the_sleep),
        TEST(a_waker_without_sched_waking_is_inferred),
        TEST(a_wakeup_does_nothing_to_a_thread_that_runs_or_was_preempted),
        TEST(a_waking_just_before_the_sleep_names_its_waker),
        TEST(a_migration_moves_a_ready_thread_and_wakes_no_sleeper),
        TEST(two_cpus_may_report_a_move_in_either_order),
        TEST(an_interrupt_inside_a_softirq_returns_to_it),
        TEST(an_irq_runs_overall_while_any_cpu_handles_it),
        TEST(a_switch_ends_a_handler_and_a_stray_exit_does_not),
        TEST(a_handler_is_the_waker_until_its_exit),
        TEST(a_system_call_goes_on_after_an_interrupt_and_a_sleep),
        TEST(only_its_own_exit_completes_a_system_call),
        TEST(a_child_is_ready_from_its_fork_and_returns_from_its_parents_call),
        TEST(a_loss_makes_its_cpu_and_all_sleepers_unknown_from_its_last_event),
        TEST(a_wakeup_is_timed_only_on_one_side_of_a_loss),
        TEST(a_missing_switch_ends_the_run_at_its_last_event),
        TEST(an_exiting_thread_runs_until_its_last_switch),
        TEST(an_ambiguous_state_is_death_only_after_an_exit),
        TEST(a_reused_tid_starts_afresh_whether_or_not_its_free_was_seen),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
