/* What Linux tracepoints mean, from their names and fields as ftrace, perf and LTTng spell them.
 * A reader of any kernel format adds an event's fields and then calls this. */
#pragma once

#include "readers/common/linux/task_state.h"

struct tw_tracepoint;

/* NULL for an event that has no meaning in the vocabulary. Look each name up once and keep it. */
const struct tw_tracepoint *tw_tracepoint_find(struct tw_str name);

/* The same for LTTng's kernel tracer, with its system calls and its dump of the task list. */
const struct tw_tracepoint *tw_tracepoint_find_lttng(struct tw_str name);

/* Fills in the kind and slots of the batch's last event from its fields. If one that is needed is
 * missing, the result is false and the event stays of kind OTHER. */
bool tw_tracepoint_interpret(const struct tw_tracepoint *tracepoint, struct tw_batch *batch,
                             struct tw_kernel kernel);

/* Counts such an event in the batch's notes. */

/* Adds a notice that `count` events (0 if not known) were lost on `cpu`, and counts it. */
struct tw_event *tw_add_lost_events(struct tw_batch *batch, int64_t cpu, int64_t count,
                                    struct tw_place place);
