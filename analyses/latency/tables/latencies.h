/* What the tables of system calls and wakeups share. Each has one track for each trace, whose
 * `source` is a segment index; a row's `item` is a segment. */
#pragma once

#include "analyses/common/tables/columns.h"
#include "analyses/latency/analysis.h"

extern const struct tw_sql_reader tw_sql_segment_reader;

/* It also loads the trace's processes. */
const struct tw_latency_result *tw_sql_latencies(struct tw_sql_trace *trace, struct tw_error *err);

/* Of the thread that owns the segment. */
struct tw_cell tw_sql_get_owner_tid(struct tw_sql_row *row);
struct tw_cell tw_sql_get_owner_pid(struct tw_sql_row *row);
struct tw_cell tw_sql_get_owner_utid(struct tw_sql_row *row);
