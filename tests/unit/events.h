/* Makes a few events by hand, in time order, and runs the process tracker over them. */
#pragma once

#include "analyses/common/processes/model.h"

struct tw_test_trace {
    struct tw_batch batch;
    int16_t cpu; /* Of the events that are added next. */
    struct tw_process_tracker *tracker;
    struct tw_feed feed; /* The batch that was last followed. */
};

/* The one trace of a test, between these two cmocka fixtures. */
extern struct tw_test_trace tw_trace;
int tw_test_trace_begin(void **state);
int tw_test_trace_end(void **state);

tw_name tw_test_name(const char *text); /* In the batch. */

/* These add an event, which is valid until the next is added. `tid` is the running thread's. */
struct tw_event *tw_test_event(int64_t ts_ns, int64_t tid, enum tw_event_kind kind);
struct tw_event *tw_test_switch(int64_t ts_ns, int64_t tid, enum tw_leave leave, int64_t next_tid);
struct tw_event *tw_test_fork(int64_t ts_ns, int64_t tid, enum tw_fork_kind kind,
                              int64_t child_tid);
/* A wakeup, migration, exit, free or rename of `subject_tid`, with this CPU as its target. */
struct tw_event *tw_test_task(int64_t ts_ns, int64_t tid, enum tw_event_kind kind,
                              int64_t subject_tid);

/* Gives the batch to the tracker, and fills in `feed`. */
void tw_test_follow(void);

/* Follows the batch, and settles the model for a trace from 0 to `end_ns`. */
const struct tw_processes *tw_test_settle(int64_t end_ns);

/* Compares the text in `actual`, and frees it. */
#define assert_text(actual, expected) tw_test_assert_text(actual, expected, __FILE__, __LINE__)
void tw_test_assert_text(struct tw_buffer actual, const char *expected, const char *file, int line);
