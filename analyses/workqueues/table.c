#include "analyses/common/tables/segment_logs.h"
#include "analyses/workqueues/analysis.h"

static bool list(struct tw_sql_trace *trace, tw_sql_tracks *tracks, struct tw_error *err)
{
    const struct tw_workqueues *result = tw_sql_result(trace, &tw_workqueues_analysis, err);

    return result && tw_sql_add_log(trace, &result->log, 0, tracks, err);
}

static struct tw_cell text_or_null(struct tw_str text)
{
    return text.size ? tw_cell_text(text) : TW_NULL_CELL;
}

static struct tw_cell get_function(struct tw_sql_row *row)
{
    return text_or_null(tw_sql_segment_key(row)->name);
}

static struct tw_cell get_workqueue(struct tw_sql_row *row)
{
    return text_or_null(tw_sql_segment_key(row)->detail);
}

static struct tw_cell get_queued(struct tw_sql_row *row)
{
    const int64_t value = tw_sql_segment(row)->value;

    return value > 0 ? tw_cell_integer(value - 1) : TW_NULL_CELL;
}

static const struct tw_sql_column columns[] = {
    { "function", TW_SQL_TEXT, TW_SQL_LABEL, get_function,
      "Its name, or its address where the trace has no symbols." },
    { "workqueue", TW_SQL_TEXT, TW_SQL_LABEL, get_workqueue, "Its name, if the trace gives it." },
    TW_SQL_TS,
    TW_SQL_DUR,
    TW_SQL_END_TS,
    { "queued_dur", TW_SQL_INTEGER, TW_SQL_PLAIN, get_queued,
      "How long it waited for a worker, if the trace tells.", .unit = "ns" },
    TW_SQL_OWNER_COLUMNS,
    { NULL },
};

const struct tw_sql_table tw_sql_work_items_table = {
    "work_items",
    "One row for each run of a workqueue's item whose start and end were both traced.", columns,
    list, &tw_sql_segment_reader
};
