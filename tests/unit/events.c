#include "tests/unit/events.h"

#include <stdio.h>

#include "analyses/engine/tracker.h"
#include "tests/unit/support.h"

struct tw_test_trace tw_trace;

int tw_test_trace_begin(void **state)
{
    struct tw_error err;

    (void)state;
    tw_trace = (struct tw_test_trace){ .tracker = tw_tracker_create(&err) };
    return !tw_trace.tracker;
}

int tw_test_trace_end(void **state)
{
    (void)state;
    tw_tracker_destroy(tw_trace.tracker);
    tw_batch_free(&tw_trace.batch);
    return 0;
}

tw_name tw_test_name(const char *text)
{
    return tw_batch_intern(&tw_trace.batch, tw_str_of(text));
}

struct tw_event *tw_test_event(int64_t ts_ns, int64_t tid, enum tw_event_kind kind)
{
    struct tw_event *event = tw_batch_add(&tw_trace.batch, ts_ns, tw_test_name("event"));

    event->kind = kind;
    event->tid = tid;
    event->cpu = tw_trace.cpu;
    return event;
}

struct tw_event *tw_test_switch(int64_t ts_ns, int64_t tid, enum tw_leave leave, int64_t next_tid)
{
    struct tw_event *event = tw_test_event(ts_ns, tid, TW_EVENT_SWITCH);

    event->variant = leave;
    event->sched_switch.prev_tid = tid;
    event->sched_switch.next_tid = next_tid;
    return event;
}

struct tw_event *tw_test_fork(int64_t ts_ns, int64_t tid, enum tw_fork_kind kind, int64_t child_tid)
{
    struct tw_event *event = tw_test_event(ts_ns, tid, TW_EVENT_FORK);

    event->variant = kind;
    event->fork.parent_tid = tid;
    event->fork.child_tid = child_tid;
    return event;
}

struct tw_event *tw_test_task(int64_t ts_ns, int64_t tid, enum tw_event_kind kind,
                              int64_t subject_tid)
{
    struct tw_event *event = tw_test_event(ts_ns, tid, kind);

    event->task.tid = subject_tid;
    event->task.target_cpu = tw_trace.cpu;
    return event;
}

void tw_test_follow(void)
{
    struct tw_feed *feed = &tw_trace.feed;
    struct tw_error err;

    assert_ok(tw_batch_check(&tw_trace.batch, &err), &err);
    feed->batch = &tw_trace.batch;
    feed->actors = tw_tracker_follow(tw_trace.tracker, feed->batch, &feed->kinds, &err);
    assert_ok(feed->actors, &err);
    feed->model_names = tw_tracker_names(tw_trace.tracker);
}

const struct tw_processes *tw_test_settle(int64_t end_ns)
{
    struct tw_error err;

    tw_test_follow();
    assert_ok(tw_tracker_finish(tw_trace.tracker, (struct tw_range){ 0, end_ns }, &err), &err);
    return tw_tracker_processes(tw_trace.tracker);
}

void tw_test_assert_text(struct tw_buffer actual, const char *expected, const char *file, int line)
{
    char text[1024];

    snprintf(text, sizeof text, "%.*s", (int)actual.size, tw_buffer_str(&actual).data);
    tw_buffer_free(&actual);
    _assert_string_equal(text, expected, file, line);
}
