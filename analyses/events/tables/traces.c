#include "analyses/common/tables/columns.h"

static bool list(struct tw_sql_trace *trace, tw_sql_tracks *tracks, struct tw_error *err)
{
    return tw_sql_add_track(tracks, (struct tw_sql_track){ .span = trace->span }, err);
}

static struct tw_cell get_name(struct tw_sql_row *row)
{
    return tw_cell_text(row->track->trace->name);
}

static struct tw_cell get_events(struct tw_sql_row *row)
{
    return tw_cell_integer((int64_t)row->track->trace->event_count);
}

static struct tw_cell get_offset(struct tw_sql_row *row)
{
    return tw_cell_integer(row->track->trace->offset_ns);
}

static const struct tw_sql_column columns[] = {
    { "name", TW_SQL_TEXT, TW_SQL_PLAIN, get_name, "The trace's name." },
    TW_SQL_TS,
    TW_SQL_DUR,
    TW_SQL_END_TS,
    { "events", TW_SQL_INTEGER, TW_SQL_PLAIN, get_events, "How many events it has." },
    { "time_offset", TW_SQL_INTEGER, TW_SQL_PLAIN, get_offset,
      "What is added to the trace's own times.", .unit = "ns" },
    { NULL },
};

const struct tw_sql_table tw_sql_traces_table = { "traces",
                                                  "One row for each trace of the experiment.",
                                                  columns, list };
