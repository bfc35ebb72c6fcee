#include "analyses/callstack/tables/stacks.h"

static bool add(tw_sql_tracks *tracks, struct tw_sql_track track, const struct tw_stack *stack,
                struct tw_error *err)
{
    track.attr = stack->counter;
    return tw_sql_add_track(tracks, track, err);
}

static bool list(struct tw_sql_trace *trace, tw_sql_tracks *tracks, struct tw_error *err)
{
    return tw_sql_list_stacks(trace, tracks, add, err);
}

static struct tw_cell get_unit(struct tw_sql_row *row)
{
    struct tw_str unit = tw_stacks_counter_unit(row->track->state, row->track->attr);

    return unit.size ? tw_cell_text(unit) : TW_NULL_CELL;
}

static struct tw_cell get_integer(struct tw_sql_row *row)
{
    return row->interval.value.type == TW_VALUE_INTEGER ? tw_sql_get_value(row) : TW_NULL_CELL;
}

static const struct tw_sql_column columns[] = {
    TW_SQL_PID,
    { "name", TW_SQL_TEXT, TW_SQL_KEY, tw_sql_get_track_name,
      "The counter's name. Namesakes in one process get a suffix: `queue (2)`." },
    { "value", TW_SQL_NUMBER, TW_SQL_PLAIN, tw_sql_get_value, "Its value." },
    TW_SQL_TS,
    TW_SQL_DUR,
    TW_SQL_END_TS,
    TW_SQL_UPID,
    { "unit", TW_SQL_TEXT, TW_SQL_GROUP, get_unit,
      "`ns`, `bytes`, `count` or the trace's own word; null if it gives none." },
    { "integer_value", TW_SQL_INTEGER, TW_SQL_PLAIN, get_integer,
      "`value` if it is an integer, and otherwise null. It stays exact in Parquet.",
      .is_hidden = true },
    { NULL },
};

const struct tw_sql_table tw_sql_counters_table = {
    "counters", "One row for each value of a counter, until the next.", columns, list,
    &tw_sql_interval_reader
};
