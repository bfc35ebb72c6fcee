/* The two kinds of data file: a thread's calls in TID.dat, and the scheduler's in perf-cpuN.dat. */
#pragma once

#include "readers/uftrace/arguments.h"
#include "readers/uftrace/tasks.h"

struct tw_uftrace_file {
    struct tw_uftrace_stream stream;
    int64_t number;               /* Its tid or CPU. */
    int64_t next_ns;              /* Its next record is no earlier. */
    struct tw_uftrace_task *task; /* NULL in the scheduler's. */
    struct tw_uftrace_view view;
    TW_ARRAY(struct tw_uftrace_frame) stack;
};

struct tw_uftrace {
    const atomic_bool *cancel;
    struct tw_uftrace_folder folder;
    struct tw_uftrace_specs specs;
    struct tw_buffer event_names; /* events.txt */
    struct tw_batch *batch;
    uint32_t batch_number;        /* From 1. */
    struct tw_uftrace_file *file; /* The one being read. */

    struct tw_uftrace_tasks tasks;
};

/* Each adds the file's next records, until the batch is full or one is later than `until_ns`, and
 * gives TW_STEP_END after the last. `err` must be clear. A record of the scheduler must come after
 * all those of threads that are no later. */
enum tw_step tw_uftrace_read_calls(struct tw_uftrace *in, int64_t until_ns, struct tw_error *err);
enum tw_step tw_uftrace_read_scheduling(struct tw_uftrace *in, int64_t until_ns,
                                        struct tw_error *err);

/* Whether to stop before a record. A loss takes the time of the event after it, which must
 * therefore be of the same file. */
static inline bool tw_uftrace_must_wait(struct tw_uftrace *in, int64_t ts_ns, int64_t until_ns)
{
    in->file->next_ns = ts_ns;
    return ts_ns > until_ns &&
           !(in->batch->events.count && tw_array_last(&in->batch->events)->kind == TW_EVENT_LOST);
}

/* Ends a file that has `left` bytes after its last whole record. */
static inline enum tw_step tw_uftrace_end_file(struct tw_uftrace *in, size_t left)
{
    if (left)
        tw_uftrace_warn(&in->file->stream, in->batch, TW_WARN_CUT_RECORD);
    return TW_STEP_END;
}
