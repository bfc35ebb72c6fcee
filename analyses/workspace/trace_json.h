/* How an answer says which trace something is in. */
#pragma once

#include "analyses/workspace/experiment.h"
#include "base/text/json.h"

/* Traces may share a name, so one of several also gets its place in the experiment. */
static inline void tw_trace_write_origin(const struct tw_trace *trace, struct tw_json *json)
{
    tw_json_text(json, "trace", trace->name);
    if (trace->experiment->trace_count > 1)
        tw_json_int(json, "trace_index", (int64_t)trace->number);
}
