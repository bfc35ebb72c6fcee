/* What the tables of system calls and wakeups share. Each has one track for each trace. */
#pragma once

#include "analyses/common/tables/segments.h"
#include "analyses/latency/analysis.h"

/* It also loads the trace's processes. */
static inline const struct tw_latency_result *tw_sql_latencies(struct tw_sql_trace *trace,
                                                               struct tw_error *err)
{
    return tw_sql_processes(trace, err) ? tw_sql_result(trace, &tw_latency_analysis, err) : NULL;
}
