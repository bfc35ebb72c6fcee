/* What follows an event's name in the kernel's text, which `perf script` prints too. */
#pragma once

#include "readers/common/linux/tracepoints.h"

/* Remembers how each event name of one batch is read. Start with only `batch` set. */
struct tw_ftrace_bodies {
    struct tw_batch *batch;
    TW_ARRAY(struct tw_body_rule) rules; /* By name. */
};

void tw_ftrace_bodies_free(struct tw_ftrace_bodies *bodies);

enum tw_body_result {
    TW_BODY_FIXED,     /* Read. This type of event always fits on one line. */
    TW_BODY_FREE_TEXT, /* Read. It holds free text, which further lines may continue. */
    TW_BODY_MALFORMED, /* Of a known type, but not understood. It is kept with its fields. */
};

/* Gives `event`, the last of the batch, its fields and its meaning. Its `name` must be set. */
enum tw_body_result tw_ftrace_body_parse(struct tw_ftrace_bodies *bodies, struct tw_event *event,
                                         struct tw_str body);

/* The same for all after the timestamp. It also sets the name, which system calls and the function
 * tracer print in their own ways. */
enum tw_body_result tw_ftrace_event_parse(struct tw_ftrace_bodies *bodies, struct tw_event *event,
                                          struct tw_str text);

/* How much of that text is the name. */
size_t tw_ftrace_name_length(struct tw_str text);
