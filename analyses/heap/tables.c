#include "analyses/common/memory/views.h"
#include "analyses/common/tables/segment_logs.h"
#include "analyses/heap/analysis.h"

static bool list_usage(struct tw_sql_trace *trace, tw_sql_tracks *tracks, struct tw_error *err)
{
    return tw_sql_list_usage(trace, &tw_heap_analysis, tracks, err);
}

static const struct tw_sql_column usage_columns[] = {
    TW_SQL_TID,
    { "bytes", TW_SQL_INTEGER, TW_SQL_PLAIN, tw_sql_get_value,
      "What it has allocated since the trace began, and no thread has freed.", .unit = "bytes" },
    TW_SQL_TS,
    TW_SQL_DUR,
    TW_SQL_END_TS,
    TW_SQL_PID,
    TW_SQL_UTID,
    { NULL },
};

const struct tw_sql_table tw_sql_heap_usage_table = {
    "heap_usage", "One row for each level of the memory that a thread has from `malloc`.",
    usage_columns, list_usage, &tw_sql_interval_reader
};

static bool list_allocations(struct tw_sql_trace *trace, tw_sql_tracks *tracks,
                             struct tw_error *err)
{
    const struct tw_heap *heap = tw_sql_result(trace, &tw_heap_analysis, err);

    return heap && tw_sql_add_log(trace, &heap->logs[TW_HEAP_FREED], 0, tracks, err) &&
           tw_sql_add_log(trace, &heap->logs[TW_HEAP_KEPT], TW_SQL_UNENDED_TRACK, tracks, err);
}

static struct tw_cell get_function(struct tw_sql_row *row)
{
    return tw_cell_text(tw_sql_segment_key(row)->name);
}

static struct tw_cell get_bytes(struct tw_sql_row *row)
{
    return tw_cell_integer(tw_sql_segment(row)->value);
}

static const struct tw_sql_column allocation_columns[] = {
    { "function", TW_SQL_TEXT, TW_SQL_LABEL, get_function, "Such as `malloc` or `realloc`." },
    { "bytes", TW_SQL_INTEGER, TW_SQL_PLAIN, get_bytes, "Its size.", .unit = "bytes" },
    TW_SQL_TS,
    { "dur", TW_SQL_INTEGER, TW_SQL_PLAIN, tw_sql_get_dur_if_any,
      "Until it was freed; null if it never was.", .unit = "ns" },
    { "end_ts", TW_SQL_INTEGER, TW_SQL_PLAIN, tw_sql_get_end_if_any, "When it was freed, or null.",
      .unit = "ns" },
    TW_SQL_OWNER_COLUMNS,
    { NULL },
};

const struct tw_sql_table tw_sql_heap_allocations_table = {
    "heap_allocations",     "One row for each block that a thread got from `malloc` or its kin.",
    allocation_columns,     list_allocations,
    &tw_sql_segment_reader, .has_many_tracks = true
};
