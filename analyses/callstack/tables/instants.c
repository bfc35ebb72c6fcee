#include "analyses/callstack/tables/frame_fields.h"
#include "analyses/callstack/tables/stacks.h"

static bool add(tw_sql_tracks *tracks, struct tw_sql_track track, const struct tw_stack *stack,
                struct tw_error *err)
{
    track.attr = stack->instants;
    return tw_sql_add_track(tracks, track, err);
}

static bool list(struct tw_sql_trace *trace, tw_sql_tracks *tracks, struct tw_error *err)
{
    return tw_sql_list_stacks(trace, tracks, add, err);
}

static const struct tw_sql_column columns[] = {
    TW_SQL_TID,
    { "name", TW_SQL_TEXT, TW_SQL_LABEL, tw_sql_get_value, "The event's name.", .is_lasting = true,
      .is_of_value = true },
    TW_SQL_TS,
    TW_SQL_FRAME_FIELDS,
    TW_SQL_PID,
    TW_SQL_UTID,
    TW_SQL_UPID,
    { "track", TW_SQL_TEXT, TW_SQL_KEY, tw_sql_get_track_name,
      "The name of its track; null if it is on a thread." },
    { NULL },
};

const struct tw_sql_table tw_sql_instants_table = { "instants", "One row for each instant event.",
                                                    columns, list, &tw_sql_interval_reader };
