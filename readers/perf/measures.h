/* What perf's events are called, what their samples measure, and whose they are. */
#pragma once

#include "base/event/batch.h"

/* Makes `event` a sample of the counter that perf prints as `name`, which may be empty.
 * A `period` of 0 is one that was not printed.
 *
 *     name                period   measure              unit
 *     cpu-clock:u         250000   cpu-clock:u          ns
 *     cpu_core/cycles/P   4000     cycles               count
 *     cpu-clock           0        cpu-clock samples    count
 *                         0        samples              count
 *                         4000     period               count
 */
void tw_perf_weigh_sample(struct tw_batch *batch, struct tw_event *event, struct tw_str name,
                          int64_t period);

/* The same for a tracepoint's stack. Its measure is "subsystem:name". */
void tw_perf_weigh_tracepoint(struct tw_batch *batch, struct tw_event *event,
                              struct tw_str subsystem, struct tw_str name, int64_t period);

/* A sample counts even if its thread cannot be told, so it gets one that is known by a name. */
void tw_perf_give_thread(struct tw_batch *batch, struct tw_event *sample, bool has_exited);
