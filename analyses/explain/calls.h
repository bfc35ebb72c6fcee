/* The calls of a kernel trace's threads. They may be in that trace, or in another of the experiment
 * that comes from the same host and has the same tid. */
#pragma once

#include "analyses/kernel/analysis.h"
#include "analyses/workspace/experiment.h"

enum { TW_MAX_OPEN_CALLS = 256 };

struct tw_thread_calls;

/* `trace` has the kernel's events. Use the result from one thread at a time. */
struct tw_thread_calls *tw_thread_calls_create(struct tw_experiment *experiment,
                                               const struct tw_trace *trace, struct tw_error *err);
void tw_thread_calls_destroy(struct tw_thread_calls *calls); /* Accepts NULL. */

/* Appends the sized names of the calls that are open all through `range`, from the outermost.
 * Times are the experiment's, and a range must not start before an earlier one. */
TW_NODISCARD bool tw_thread_calls_open(struct tw_thread_calls *calls, tw_thread_number thread,
                                       struct tw_range range, struct tw_buffer *names,
                                       struct tw_error *err);

/* Raises `*longest` to any longer call of `function` on the thread that touches `range`, and sets
 * `*found` if it does. Start with an end before the start. It takes either the calls that are
 * `unfinished`, whose lengths are not known, or the others. */
TW_NODISCARD bool tw_thread_calls_longest(struct tw_thread_calls *calls, tw_thread_number thread,
                                          struct tw_str function, bool unfinished,
                                          struct tw_range range, struct tw_range *longest,
                                          bool *found, struct tw_error *err);
