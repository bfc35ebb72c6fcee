/* Events in; threads, processes and the actors of each event out. */
#include <inttypes.h>

#include "tests/unit/events.h"
#include "tests/unit/support.h"

enum { END_NS = 100 };

static const struct tw_processes *model;

static void settle(void)
{
    model = tw_test_settle(END_NS);
}

static void add_process(struct tw_buffer *out, tw_process_number number)
{
    const struct tw_process *process = &model->processes.items[number];

    tw_processes_label(model, TW_NO_NAME, process->pid, out);
    tw_buffer_printf(out, "%s", process->assumed ? "?" : "");
}

/* Each as "name (tid) in pid, start-end". A pid that is assumed has a question mark. */
static struct tw_buffer threads(void)
{
    struct tw_buffer out = { 0 };

    for (tw_thread_number number = 1; number < model->threads.count; number++) {
        const struct tw_thread *thread = tw_thread_at(model, number);

        tw_buffer_printf(&out, "%s", number > 1 ? "; " : "");
        tw_processes_label(model, thread->name, thread->tid, &out);
        tw_buffer_printf(&out, " in ");
        add_process(&out, thread->process);
        tw_buffer_printf(&out, ", %" PRId64 "-%" PRId64, thread->life.start_ns,
                         thread->life.end_ns);
    }
    return out;
}

/* The pid that each counter and each end of an async span belongs to. */
static struct tw_buffer owners(void)
{
    struct tw_buffer out = { 0 };

    for (size_t i = 0; i < tw_trace.batch.events.count; i++) {
        enum tw_event_kind kind = tw_trace.batch.events.items[i].kind;

        if (kind != TW_EVENT_COUNTER && kind != TW_EVENT_ASYNC_BEGIN && kind != TW_EVENT_ASYNC_END)
            continue;
        tw_buffer_printf(&out, "%s", out.size ? " " : "");
        add_process(&out, tw_trace.feed.actors[i].owner);
    }
    return out;
}

static struct tw_actors actors(size_t event)
{
    return tw_trace.feed.actors[event];
}

static struct tw_event *tick(int64_t ts_ns, int64_t tid)
{
    return tw_test_event(ts_ns, tid, TW_EVENT_OTHER);
}

/* An event of a trace of user space, where a tid means something only within its process. */
static struct tw_event *call(int64_t ts_ns, int64_t pid, int64_t tid)
{
    struct tw_event *event = tw_test_event(ts_ns, tid, TW_EVENT_CALL_COMPLETE);

    event->pid = pid;
    event->flags = TW_EVENT_LOCAL_TID;
    return event;
}

static struct tw_event *marker(int64_t ts_ns, int64_t pid, int64_t tid, enum tw_event_kind kind,
                               int64_t written_pid)
{
    struct tw_event *event = tw_test_event(ts_ns, tid, kind);

    event->pid = pid;
    event->slot.number[0] = written_pid;
    return event;
}

static struct tw_event *info(int64_t ts_ns, int64_t tid, enum tw_dumped dumped, const char *name)
{
    struct tw_event *event = tw_test_event(ts_ns, tid, TW_EVENT_THREAD_INFO);

    event->variant = dumped;
    event->info.name = tw_test_name(name);
    return event;
}

static void a_life_runs_from_the_first_mention_to_the_free_and_not_the_exit(void **state)
{
    (void)state;
    tw_test_task(10, 1, TW_EVENT_WAKEUP, 2);
    tw_test_task(20, 2, TW_EVENT_EXIT, 2);
    tick(25, 2);
    tw_test_task(30, 1, TW_EVENT_FREE, 2);
    tick(31, 2);
    settle();
    assert_text(threads(), "1 in 1?, 10-100; 2 in 2?, 10-30; 2 in 2?, 31-100");
    assert_int_equal(actors(2).self, 2);
    assert_int_equal(actors(3).subject, 2);
    assert_int_equal(actors(4).self, 3);
}

static void each_cpu_has_its_own_idle_thread(void **state)
{
    (void)state;
    tw_test_switch(10, 0, TW_LEAVE_PREEMPTED, 5)->sched_switch.prev_comm = tw_test_name("<idle>");
    tw_trace.cpu = 3;
    tw_test_switch(20, 6, TW_LEAVE_BLOCKED, 0);
    settle();
    assert_text(threads(), "swapper/0 (0) in 0?, 10-100; 5 in 5?, 10-100; 6 in 6?, 20-100; "
                           "swapper/3 (0) in 0?, 20-100");
    assert_int_equal(actors(1).subject, 3);
    assert_int_equal(actors(1).other, 4);
}

static void a_forked_process_leads_its_own_and_a_thread_joins_its_parents(void **state)
{
    (void)state;
    tw_test_fork(10, 7, TW_FORK_PROCESS, 8)->pid = 5;
    tw_test_fork(20, 7, TW_FORK_THREAD, 9);
    tw_test_fork(30, 7, TW_FORK_UNKNOWN, 10);
    settle();
    assert_text(threads(), "7 in 5, 10-100; 8 in 8, 10-100; 9 in 5, 20-100; 10 in 10?, 30-100");
    for (size_t event = 0; event < 3; event++) {
        assert_int_equal(actors(event).subject, event + 2);
        assert_int_equal(actors(event).other, 1);
        assert_int_equal(tw_thread_at(model, actors(event).subject)->parent, 1);
    }
}

static void a_pid_that_one_clone_learns_late_holds_for_all(void **state)
{
    (void)state;
    tw_test_fork(10, 7, TW_FORK_THREAD, 8);
    tw_test_fork(20, 8, TW_FORK_THREAD, 9);
    tick(30, 9)->pid = 5;
    settle();
    assert_text(threads(), "7 in 5, 10-100; 8 in 5, 10-100; 9 in 5, 20-100");
}

static void the_two_events_of_one_birth_make_one_thread(void **state)
{
    (void)state;
    tw_test_fork(10, 7, TW_FORK_PROCESS, 8);
    tw_test_fork(11, 7, TW_FORK_UNKNOWN, 8);
    settle();
    assert_text(threads(), "7 in 7?, 10-100; 8 in 8, 10-100");
}

static void a_second_birth_reuses_the_tid_and_the_pid(void **state)
{
    (void)state;
    tw_test_fork(10, 7, TW_FORK_PROCESS, 8);
    tw_test_fork(20, 7, TW_FORK_PROCESS, 8);
    settle();
    assert_text(threads(), "7 in 7?, 10-100; 8 in 8, 10-20; 8 in 8, 20-100");
    assert_int_not_equal(tw_thread_at(model, 2)->process, tw_thread_at(model, 3)->process);
}

static void any_fork_of_a_tid_that_has_run_reuses_it(void **state)
{
    (void)state;
    tw_test_fork(10, 7, TW_FORK_THREAD, 8);
    tw_test_switch(15, 7, TW_LEAVE_PREEMPTED, 8);
    tw_test_fork(20, 7, TW_FORK_UNKNOWN, 8);
    settle();
    assert_text(threads(), "7 in 7?, 10-100; 8 in 7?, 10-20; 8 in 8?, 20-100");
}

static void a_child_may_be_mentioned_at_the_instant_of_its_fork_but_not_before(void **state)
{
    (void)state;
    tick(9, 9);
    tick(10, 8);
    tw_test_fork(10, 7, TW_FORK_PROCESS, 8);
    tw_test_fork(10, 7, TW_FORK_PROCESS, 9);
    settle();
    assert_text(threads(), "9 in 9?, 9-10; 8 in 8, 10-100; 7 in 7?, 10-100; 9 in 9, 10-100");
}

static void the_last_name_stays_unless_it_is_only_a_lines_prefix(void **state)
{
    (void)state;
    tick(10, 7)->comm = tw_test_name("sh");
    tw_test_task(20, 7, TW_EVENT_RENAME, 7)->task.comm = tw_test_name("make");
    tw_test_task(30, 7, TW_EVENT_RENAME, 7)->task.comm = tw_test_name("cc");
    tick(40, 7)->comm = tw_test_name("stale");
    tick(50, 8)->comm = tw_test_name("first");
    tick(60, 8)->comm = tw_test_name("second");
    settle();
    assert_text(threads(), "cc (7) in 7?, 10-100; second (8) in 8?, 50-100");
    assert_int_equal(tw_process_of(model, 1)->name, tw_thread_at(model, 1)->name);
}

static void a_dump_fills_in_a_name_and_metadata_overrides_one(void **state)
{
    (void)state;
    for (int64_t tid = 7; tid <= 8; tid++)
        tw_test_task(10, tid, TW_EVENT_RENAME, tid)->task.comm = tw_test_name("renamed");
    info(20, 7, TW_DUMPED_WAIT, "dumped");
    info(20, 8, TW_DUMPED_NOTHING, "declared");
    info(20, 9, TW_DUMPED_WAIT, "dumped");
    tw_test_task(30, 8, TW_EVENT_RENAME, 8)->task.comm = tw_test_name("later");
    settle();
    assert_text(threads(),
                "renamed (7) in 7?, 10-100; declared (8) in 8?, 10-100; dumped (9) in 9?, 20-100");
}

static void untimed_metadata_does_not_start_a_life(void **state)
{
    (void)state;
    info(10, 7, TW_DUMPED_NOTHING, "seen")->flags = TW_EVENT_UNTIMED | TW_EVENT_DERIVED;
    info(10, 8, TW_DUMPED_NOTHING, "unseen")->flags = TW_EVENT_UNTIMED | TW_EVENT_DERIVED;
    tick(20, 7);
    settle();
    assert_text(threads(), "seen (7) in 7?, 20-100; unseen (8) in 8?, 0-100");
}

static void dumped_parents_are_found_later_and_form_no_cycle(void **state)
{
    (void)state;
    info(10, 7, TW_DUMPED_WAIT, "a")->info.parent_tid = 8;
    info(10, 8, TW_DUMPED_WAIT, "b")->info.parent_tid = 7;
    settle();
    assert_int_equal(tw_thread_at(model, 1)->parent, 2);
    assert_int_equal(tw_thread_at(model, 2)->parent, 0);
}

static void a_local_tid_is_one_thread_in_each_process(void **state)
{
    (void)state;
    call(10, 5, 1);
    call(20, 6, 1);
    call(30, 5, 1);
    settle();
    assert_text(threads(), "1 in 5, 10-100; 1 in 6, 20-100");
    assert_int_equal(actors(2).self, 1);
}

static void a_local_thread_is_the_kernels_only_if_their_pids_agree(void **state)
{
    (void)state;
    tick(10, 7)->pid = 5;
    tick(10, 8)->pid = 5;
    call(20, 5, 7);
    call(20, 6, 8);
    settle();
    assert_text(threads(), "7 in 5, 10-100; 8 in 5, 10-100; 8 in 6, 20-100");
}

static void calls_after_a_pid_is_reused_are_the_new_processes(void **state)
{
    (void)state;
    call(10, 8, 8);
    tw_test_fork(20, 7, TW_FORK_PROCESS, 8);
    call(30, 8, 8);
    settle();
    assert_text(threads(), "8 in 8, 10-20; 7 in 7?, 20-100; 8 in 8, 20-100");
    assert_int_equal(actors(2).self, 3);
}

static void calls_after_a_tid_is_reused_in_one_process_are_the_new_threads(void **state)
{
    (void)state;
    call(10, 5, 8);
    tw_test_task(20, 5, TW_EVENT_FREE, 8)->pid = 5;
    tw_test_fork(30, 5, TW_FORK_THREAD, 8);
    call(40, 5, 8);
    tw_test_fork(50, 5, TW_FORK_THREAD, 8);
    call(60, 5, 8);
    settle();
    assert_text(threads(), "8 in 5, 10-20; 5 in 5, 20-100; 8 in 5, 30-50; 8 in 5, 50-100");
    assert_int_equal(actors(3).self, 3);
    assert_int_equal(actors(5).self, 4);
}

static void text_ids_go_by_their_text_in_every_batch_and_never_equal_a_number(void **state)
{
    const unsigned as_text = TW_EVENT_TEXT_PID | TW_EVENT_TEXT_TID;
    const tw_name gpu = tw_test_name("gpu"), stream = tw_test_name("stream");

    (void)state;
    call(10, gpu, stream)->flags |= as_text;
    call(10, gpu, stream);
    tw_test_follow();
    tw_batch_clear(&tw_trace.batch);
    assert_int_equal(tw_test_name("stream"), gpu); /* This batch numbers them the other way. */
    call(10, tw_test_name("gpu"), tw_test_name("stream"))->flags |= as_text;
    call(11, tw_test_name("gpu"), tw_test_name("copy"))->flags |= as_text;
    settle();
    assert_text(threads(), "stream in gpu, 10-100; 2 in 1, 10-100; copy in gpu, 11-100");
    assert_int_equal(actors(0).self, 1);
    assert_int_equal(actors(0).ordinal, 2);
    assert_int_equal(actors(1).ordinal, 0);
}

static void a_thread_keeps_its_ids_in_a_pid_namespace(void **state)
{
    (void)state;
    tw_trace.cpu = 2;
    struct tw_event *inside = info(10, 700, TW_DUMPED_NOTHING, "inside");

    inside->info.inner_tid = 1;
    inside->info.pid_ns = 4026532000;
    info(10, 701, TW_DUMPED_NOTHING, "outside");
    settle();
    assert_text(threads(), "inside (700) in 700?, 10-100; outside (701) in 701?, 10-100");
    assert_int_equal(tw_thread_at(model, 1)->inner_tid, 1);
    assert_int_equal(tw_thread_at(model, 1)->pid_ns, 4026532000);
    assert_int_equal(tw_thread_at(model, 1)->first_cpu, 2);
    assert_false(tw_thread_has_inner_ids(model, 2));
}

static void a_markers_pid_yields_to_the_kernels(void **state)
{
    (void)state;
    marker(10, TW_NO_ID, 7, TW_EVENT_CALL_BEGIN, 5);
    marker(10, TW_NO_ID, 8, TW_EVENT_CALL_BEGIN, 5);
    tick(20, 8)->pid = 6;
    settle();
    assert_text(threads(), "7 in 5, 10-100; 8 in 6, 10-100");
}

static void a_markers_pid_that_cannot_be_the_hosts_names_no_process(void **state)
{
    (void)state;
    tick(5, 6)->pid = 5;
    marker(10, TW_NO_ID, 7, TW_EVENT_CALL_BEGIN, 1);
    marker(10, TW_NO_ID, 8, TW_EVENT_CALL_BEGIN, 6); /* A thread of 5, and so no pid. */
    marker(10, TW_NO_ID, 1, TW_EVENT_CALL_BEGIN, 1);
    settle();
    assert_text(threads(), "6 in 5, 5-100; 7 in 7?, 10-100; 8 in 8?, 10-100; 1 in 1, 10-100");
}

static void containers_that_write_one_pid_keep_their_own_counters(void **state)
{
    (void)state;
    marker(10, 700, 701, TW_EVENT_COUNTER, 1);
    marker(20, 800, 801, TW_EVENT_COUNTER, 1);
    settle();
    assert_text(owners(), "700 800");
}

static void a_writer_known_to_be_on_the_host_can_count_for_another_process(void **state)
{
    (void)state;
    marker(10, 700, 701, TW_EVENT_COUNTER, 900);
    marker(20, 700, 701, TW_EVENT_CALL_BEGIN, 700);
    marker(30, 700, 701, TW_EVENT_COUNTER, 900);
    settle();
    assert_text(owners(), "700 900");
}

static void the_kernels_markers_belong_to_the_pid_that_they_give(void **state)
{
    (void)state;
    marker(10, 700, 701, TW_EVENT_COUNTER, 900)->flags = TW_EVENT_IN_HARDIRQ;
    marker(20, 30, 30, TW_EVENT_COUNTER, 901)->comm = tw_test_name("kworker/0:1");
    marker(30, 31, 31, TW_EVENT_COUNTER, 902)->comm = tw_test_name("worker");
    settle();
    assert_text(owners(), "900 901 31");
}

static void an_async_end_goes_to_its_writers_begin_or_else_the_latest(void **state)
{
    (void)state;
    marker(10, 700, 700, TW_EVENT_ASYNC_BEGIN, 1);
    marker(20, 800, 800, TW_EVENT_ASYNC_BEGIN, 1);
    marker(30, 700, 700, TW_EVENT_ASYNC_END, 1);
    marker(40, 900, 900, TW_EVENT_ASYNC_END, 1);
    marker(50, 900, 900, TW_EVENT_ASYNC_END, 1);
    settle();
    assert_text(owners(), "700 800 700 800 900");
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, tw_test_trace_begin, tw_test_trace_end)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_life_runs_from_the_first_mention_to_the_free_and_not_the_exit),
        TEST(each_cpu_has_its_own_idle_thread),
        TEST(a_forked_process_leads_its_own_and_a_thread_joins_its_parents),
        TEST(a_pid_that_one_clone_learns_late_holds_for_all),
        TEST(the_two_events_of_one_birth_make_one_thread),
        TEST(a_second_birth_reuses_the_tid_and_the_pid),
        TEST(any_fork_of_a_tid_that_has_run_reuses_it),
        TEST(a_child_may_be_mentioned_at_the_instant_of_its_fork_but_not_before),
        TEST(the_last_name_stays_unless_it_is_only_a_lines_prefix),
        TEST(a_dump_fills_in_a_name_and_metadata_overrides_one),
        TEST(untimed_metadata_does_not_start_a_life),
        TEST(dumped_parents_are_found_later_and_form_no_cycle),
        TEST(a_local_tid_is_one_thread_in_each_process),
        TEST(a_local_thread_is_the_kernels_only_if_their_pids_agree),
        TEST(calls_after_a_pid_is_reused_are_the_new_processes),
        TEST(calls_after_a_tid_is_reused_in_one_process_are_the_new_threads),
        TEST(text_ids_go_by_their_text_in_every_batch_and_never_equal_a_number),
        TEST(a_thread_keeps_its_ids_in_a_pid_namespace),
        TEST(a_markers_pid_yields_to_the_kernels),
        TEST(a_markers_pid_that_cannot_be_the_hosts_names_no_process),
        TEST(containers_that_write_one_pid_keep_their_own_counters),
        TEST(a_writer_known_to_be_on_the_host_can_count_for_another_process),
        TEST(the_kernels_markers_belong_to_the_pid_that_they_give),
        TEST(an_async_end_goes_to_its_writers_begin_or_else_the_latest),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
