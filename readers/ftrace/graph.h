/* A call as the function_graph tracer prints it: "name() {", "name();" or "}". */
#pragma once

#include "base/event/batch.h"

enum { TW_GRAPH_NO_DURATION = -1 };

/* The number slot in which the calls below keep the depth that their indentation shows. */
enum { TW_GRAPH_DEPTH_SLOT = 3 };

/* True if all of `column` is a duration, such as " + 20.310 us  ". */
bool tw_graph_duration(struct tw_str column, int64_t *duration_ns);

/* Makes the batch's last event the begin, whole or end of a call, from `text` with its indentation.
 * An end has its duration too, or 0. If false, the event is unchanged. */
bool tw_graph_call(struct tw_batch *batch, struct tw_event *event, struct tw_str text,
                   int64_t duration_ns);

/* Scanners for what trace-cmd prints after the event's name, drawn or raw. */
bool tw_scan_graph_entry(struct tw_batch *batch, struct tw_event *event, struct tw_str body);
bool tw_scan_graph_exit(struct tw_batch *batch, struct tw_event *event, struct tw_str body);

/* Whether `event` was made by one of the above. */
static inline bool tw_is_graph_call(const struct tw_event *event)
{
    /* A marker's begin or end has no layout. */
    return event->layout &&
           (event->kind == TW_EVENT_CALL_BEGIN || event->kind == TW_EVENT_CALL_END ||
            event->kind == TW_EVENT_CALL_COMPLETE);
}
