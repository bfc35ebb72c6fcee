/* Turns strace's lines into events, following each thread from line to line. A system call is both
 * the kernel's entry and exit and a call, so that it is in the flame chart and the call graph too.
 */
#pragma once

#include "base/event/batch.h"
#include "base/map.h"
#include "readers/strace/line.h"

enum { TW_STRACE_MAX_THREADS = 1 << 21 };

struct tw_strace_thread;

/* Start with only `first_tid` set. */
struct tw_strace_threads {
    int64_t first_tid; /* Of lines that name no thread, unless just one other is alive. */
    TW_ARRAY(struct tw_strace_thread) all;
    struct tw_map by_tid;
    size_t alive;
    int64_t alive_tids; /* Their exclusive or, which is the tid if there is one. */
    struct tw_names names;
};

void tw_strace_threads_free(struct tw_strace_threads *threads);

/* `line` has its final time. Failure shows in the batch. */
void tw_strace_add(struct tw_strace_threads *threads, const struct tw_strace_line *line,
                   struct tw_batch *batch);
