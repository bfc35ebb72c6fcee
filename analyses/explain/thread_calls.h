/* Where the calls of a trace's threads are. For a kernel trace they may also be in another trace of
 * the experiment, which comes from the same host and has the same tid. */
#pragma once

#include "analyses/callstack/stacks.h"
#include "analyses/common/causes/sources.h"
#include "analyses/kernel/analysis.h"

/* The stacks of one trace. */
struct tw_call_origin {
    const struct tw_trace *trace;
    const struct tw_stacks *stacks;
    const struct tw_symbols *symbols;
    const struct tw_processes *processes;
};

struct tw_thread_stack {
    const struct tw_call_origin *origin;
    tw_attr calls;
    tw_thread_number thread;        /* In the origin's trace. */
    tw_thread_number kernel_thread; /* If it is known by more than its tid. */
};

struct tw_thread_calls;

/* Use the result from one thread at a time. */
struct tw_thread_calls *tw_thread_calls_create(struct tw_experiment *experiment,
                                               const struct tw_trace *trace, struct tw_error *err);
void tw_thread_calls_destroy(struct tw_thread_calls *calls); /* Accepts NULL. */

/* That of its own trace. */
const struct tw_call_origin *tw_thread_calls_origin(const struct tw_thread_calls *calls);

/* NULL if the thread has no calls. */
const struct tw_thread_stack *tw_thread_calls_find(const struct tw_thread_calls *calls,
                                                   tw_thread_number thread);

/* The reverse: the kernel's thread that has the calls of a thread of another trace, or 0. */
tw_thread_number tw_thread_calls_owner(const struct tw_thread_calls *calls,
                                       struct tw_path_place other);

bool tw_traces_may_share_host(const struct tw_trace *a, const struct tw_trace *b);
