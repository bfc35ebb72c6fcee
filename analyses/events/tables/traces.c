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

static struct tw_cell get_clock_source(struct tw_sql_row *row)
{
    struct tw_str source = row->track->trace->alignment.source;

    return source.size ? tw_cell_text(source) : (struct tw_cell){ TW_CELL_NULL };
}

static struct tw_cell get_clock_offset(struct tw_sql_row *row)
{
    return tw_cell_integer(row->track->trace->alignment.offset_ns);
}

static struct tw_cell get_clock_drift(struct tw_sql_row *row)
{
    return tw_cell_real(tw_clock_drift_ppm(&row->track->trace->clock));
}

static struct tw_cell error_cell(int64_t error_ns)
{
    return error_ns >= 0 ? tw_cell_integer(error_ns) : (struct tw_cell){ TW_CELL_NULL };
}

static struct tw_cell get_clock_error(struct tw_sql_row *row)
{
    return error_cell(row->track->trace->alignment.error_ns);
}

static struct tw_cell get_worst_clock_error(struct tw_sql_row *row)
{
    return error_cell(row->track->trace->alignment.worst_error_ns);
}

static const struct tw_sql_column columns[] = {
    { "name", TW_SQL_TEXT, TW_SQL_PLAIN, get_name, "The trace's name." },
    TW_SQL_TS,
    TW_SQL_DUR,
    TW_SQL_END_TS,
    { "events", TW_SQL_INTEGER, TW_SQL_PLAIN, get_events, "How many events it has." },
    { "time_offset", TW_SQL_INTEGER, TW_SQL_PLAIN, get_offset,
      "What users have added to its times, on top of any alignment.", .unit = "ns" },
    { "clock_source", TW_SQL_TEXT, TW_SQL_PLAIN, get_clock_source,
      "What its clock was aligned by: `packets`, `collectives`, `spans`, `origins`, `starts`, or "
      "null." },
    { "clock_offset", TW_SQL_INTEGER, TW_SQL_PLAIN, get_clock_offset,
      "How far alignment moved its start.", .unit = "ns" },
    { "clock_drift_ppm", TW_SQL_REAL, TW_SQL_PLAIN, get_clock_drift,
      "How much alignment stretched its times.", .unit = "ppm" },
    { "clock_error", TW_SQL_INTEGER, TW_SQL_PLAIN, get_clock_error,
      "How far its times may be off while there is evidence, or null if that is unknown.",
      .unit = "ns" },
    { "clock_worst_error", TW_SQL_INTEGER, TW_SQL_PLAIN, get_worst_clock_error,
      "The same over the whole trace.", .unit = "ns" },
    { NULL },
};

const struct tw_sql_table tw_sql_traces_table = { "traces",
                                                  "One row for each trace of the experiment.",
                                                  columns, list };
