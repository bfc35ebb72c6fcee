/* The ways in which links are shown. */
#pragma once

#include "analyses/engine/analysis.h"
#include "analyses/workspace/experiment.h"

extern const struct tw_sql_table tw_sql_links_table;
extern const struct tw_query_class tw_links_query, tw_call_query;

/* The id that clients know a row of the Flame Chart by. It interleaves the traces. */
static inline int64_t tw_flame_chart_entry(const struct tw_experiment *experiment,
                                           const struct tw_trace *trace, uint32_t row)
{
    return (int64_t)row * (int64_t)experiment->trace_count + (trace - experiment->traces);
}

/* For the Flame Chart. An arrow cannot leave its trace, so it has only the stored links. */
bool tw_send_link_arrows(const struct tw_view *view, struct tw_window window, struct tw_sink *sink,
                         struct tw_error *err);
