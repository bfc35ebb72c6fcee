/* What the GPU tables share. */
#pragma once

#include "analyses/common/tables/columns.h"
#include "analyses/gpu/ranks.h"

/* Of a track whose `number` is its trace's rank. */
// clang-format off
#define TW_SQL_RANK { "rank", TW_SQL_INTEGER, TW_SQL_KEY, tw_sql_get_number, \
    "The trace's rank in its job. Traces that give none are numbered in order, from 0." }
// clang-format on

/* Fills in the ranks of all traces of the experiment that `trace` is in. */
TW_NODISCARD bool tw_sql_ranks(struct tw_sql_trace *trace, struct tw_ranks *ranks,
                               struct tw_error *err);

/* Adds a track whose `source` is the trace's struct tw_gpu, unless it has no activities. */
bool tw_sql_list_rank(struct tw_sql_trace *trace, tw_sql_tracks *tracks, struct tw_error *err);
