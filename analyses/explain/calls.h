/* Call stacks as a source of causes. They name the calls of every step on a thread, tell what a
 * thread was doing that has no scheduler events, and offer a call as the subject. */
#pragma once

#include "analyses/common/causes/source.h"

extern const struct tw_cause_source tw_call_causes;

/* Whether this is the thread's tid or its name. An idle thread is called nothing. */
bool tw_thread_is_called(const struct tw_processes *model, tw_thread_number number,
                         const char *wanted);
