/* The two kinds of data file: a thread's calls in TID.dat, and the scheduler's in perf-cpuN.dat. */
#pragma once

#include "readers/uftrace/arguments.h"
#include "readers/uftrace/tasks.h"

struct tw_uftrace {
    const atomic_bool *cancel;
    struct tw_uftrace_folder folder;
    struct tw_uftrace_specs specs;
    struct tw_buffer event_names; /* events.txt */
    struct tw_batch *batch;
    uint32_t batch_number; /* From 1. */

    /* Of the file being read. */
    struct tw_uftrace_stream stream;
    int64_t number; /* Its tid or CPU. */
    struct tw_uftrace_task *task;
    struct tw_uftrace_view view;
    TW_ARRAY(struct tw_uftrace_frame) stack;

    struct tw_uftrace_tasks tasks;
};

/* Each adds the file's next records until the batch is full, or gives TW_STEP_END after the last.
 * `err` must be clear. The scheduler's files must come after those of all threads. */
enum tw_step tw_uftrace_read_calls(struct tw_uftrace *in, struct tw_error *err);
enum tw_step tw_uftrace_read_scheduling(struct tw_uftrace *in, struct tw_error *err);

/* Ends a file that has `left` bytes after its last whole record. */
static inline enum tw_step tw_uftrace_end_file(struct tw_uftrace *in, size_t left)
{
    if (left)
        tw_uftrace_warn(&in->stream, in->batch, TW_WARN_CUT_RECORD);
    return TW_STEP_END;
}
