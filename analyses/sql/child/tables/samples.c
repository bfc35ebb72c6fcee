#include "analyses/sql/child/tables/stacks.h"

static bool add(tw_sql_tracks *tracks, struct tw_sql_track track, const struct tw_stack *stack,
                struct tw_error *err)
{
    track.attr = stack->samples;
    return tw_sql_add_track(tracks, track, err);
}

static bool list(struct tw_sql_trace *trace, tw_sql_tracks *tracks, struct tw_error *err)
{
    return tw_sql_list_stacks(trace, tracks, add, err);
}

static struct tw_cell get_weight(struct tw_sql_row *row)
{
    return tw_cell_integer(row->interval.detail.first);
}

static const struct tw_sql_column columns[] = {
    TW_SQL_TID,
    { "stack", "TEXT", TW_SQL_LABEL, tw_sql_get_symbol },
    { "weight", "INTEGER", TW_SQL_PLAIN, get_weight },
    TW_SQL_TS,
    TW_SQL_PID,
    TW_SQL_UTID,
    TW_SQL_UPID,
    { NULL },
};

const struct tw_sql_table tw_sql_samples_table = { "samples", columns, list,
                                                   &tw_sql_interval_reader };
