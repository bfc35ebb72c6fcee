#include "analyses/callstack/tables/frame_fields.h"
#include "analyses/callstack/tables/stacks.h"

static bool add(tw_sql_tracks *tracks, struct tw_sql_track track, const struct tw_stack *stack,
                struct tw_error *err)
{
    return tw_sql_add_frames(tracks, track, stack->async, err);
}

static bool list(struct tw_sql_trace *trace, tw_sql_tracks *tracks, struct tw_error *err)
{
    return tw_sql_list_stacks(trace, tracks, add, err);
}

static const struct tw_sql_column columns[] = {
    TW_SQL_PID,
    { "track", TW_SQL_TEXT, TW_SQL_KEY, tw_sql_get_track_name, "The name of its track." },
    { "lane", TW_SQL_INTEGER, TW_SQL_GROUP, tw_sql_get_number, "Its row in the track, from 0." },
    { "name", TW_SQL_TEXT, TW_SQL_LABEL, tw_sql_get_symbol, "The span's name.", .is_lasting = true,
      .is_of_value = true },
    TW_SQL_TS,
    TW_SQL_DUR,
    TW_SQL_END_TS,
    TW_SQL_UNFINISHED_BY(tw_sql_get_unfinished),
    TW_SQL_FRAME_FIELDS,
    TW_SQL_UPID,
    { NULL },
};

const struct tw_sql_table tw_sql_async_spans_table = { "async_spans",
                                                       "One row for each async span.", columns,
                                                       list, &tw_sql_interval_reader };
