#include "analyses/callstack/tables/stacks.h"

static bool add_default(tw_sql_tracks *tracks, struct tw_sql_track track,
                        const struct tw_stack *stack, struct tw_error *err)
{
    track.attr = stack->samples;
    return tw_sql_add_track(tracks, track, err);
}

static bool add_all(tw_sql_tracks *tracks, struct tw_sql_track track, const struct tw_stack *stack,
                    struct tw_error *err)
{
    return tw_sql_add_frames(tracks, track, stack->sample_rows, err);
}

static bool list_default(struct tw_sql_trace *trace, tw_sql_tracks *tracks, struct tw_error *err)
{
    return tw_sql_list_stacks(trace, tracks, add_default, err);
}

static bool list_all(struct tw_sql_trace *trace, tw_sql_tracks *tracks, struct tw_error *err)
{
    return tw_sql_list_stacks(trace, tracks, add_all, err);
}

static struct tw_cell get_weight(struct tw_sql_row *row)
{
    return tw_cell_integer(tw_sample_weight(row->interval.detail));
}

static struct tw_cell get_measure(struct tw_sql_row *row)
{
    return tw_cell_text(tw_state_name(row->track->state, row->track->attr));
}

static struct tw_cell get_unit(struct tw_sql_row *row)
{
    return tw_cell_text(
        tw_str_of(tw_unit_name(tw_stacks_row_unit(row->track->state, row->track->attr))));
}

static const struct tw_sql_column columns[] = {
    TW_SQL_TID,
    { "stack", TW_SQL_TEXT, TW_SQL_LABEL, tw_sql_get_symbol,
      "Frames from the outermost, one on each line.", .is_lasting = true, .is_of_value = true },
    { "weight", TW_SQL_INTEGER, TW_SQL_PLAIN, get_weight, "The sample's period, in its `unit`." },
    TW_SQL_TS,
    TW_SQL_PID,
    TW_SQL_UTID,
    TW_SQL_UPID,
    { "measure", TW_SQL_TEXT, TW_SQL_GROUP, get_measure,
      "What was sampled, such as `cpu-clock` or `cycles`. Group by it before summing weights." },
    { "unit", TW_SQL_TEXT, TW_SQL_GROUP, get_unit, "`ns`, `count` or `bytes`." },
    { NULL },
};

const struct tw_sql_table tw_sql_samples_table = {
    "samples", "One row for each profiler sample of the trace's default measure.", columns,
    list_default, &tw_sql_interval_reader
};
const struct tw_sql_table tw_sql_all_samples_table = {
    "all_samples", "One row for each profiler sample of any measure.", columns, list_all,
    &tw_sql_interval_reader
};
