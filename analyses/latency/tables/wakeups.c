#include "analyses/latency/tables/latencies.h"

static bool list(struct tw_sql_trace *trace, tw_sql_tracks *tracks, struct tw_error *err)
{
    const struct tw_latency_result *result = tw_sql_latencies(trace, err);

    return result &&
           tw_sql_add_track(tracks, (struct tw_sql_track){ .source = &result->wakeups }, err);
}

static const struct tw_segment *wakeup_of(const struct tw_sql_row *row)
{
    return row->item;
}

static struct tw_cell get_priority(struct tw_sql_row *row)
{
    const struct tw_kernel_result *kernel =
        tw_sql_result(row->track->trace, &tw_kernel_analysis, &row->err);

    return tw_cell_integer(kernel->latencies.wakeup_kinds.items[wakeup_of(row)->key].priority);
}

static struct tw_cell get_waker_tid(struct tw_sql_row *row)
{
    return tw_sql_tid(row, tw_wakeup_waker(wakeup_of(row)->value));
}

static struct tw_cell get_waker_utid(struct tw_sql_row *row)
{
    return tw_sql_utid(row, tw_wakeup_waker(wakeup_of(row)->value));
}

static struct tw_cell get_inferred(struct tw_sql_row *row)
{
    return tw_cell_integer(tw_wakeup_is_inferred(wakeup_of(row)->value));
}

static const struct tw_sql_column columns[] = {
    TW_SQL_TID_BY(TW_SQL_LABEL, tw_sql_get_owner_tid),
    { "waker_tid", TW_SQL_ID, TW_SQL_LABEL, get_waker_tid, "The thread that woke it." },
    TW_SQL_TS,
    TW_SQL_DUR,
    TW_SQL_END_TS,
    { "priority", TW_SQL_INTEGER, TW_SQL_PLAIN, get_priority, "The woken thread's priority." },
    TW_SQL_PID_BY(TW_SQL_LABEL, tw_sql_get_owner_pid),
    TW_SQL_UTID_BY(TW_SQL_LABEL, tw_sql_get_owner_utid),
    { "waker_utid", TW_SQL_INTEGER, TW_SQL_LABEL, get_waker_utid, "That thread's `utid`." },
    { "inferred", TW_SQL_INTEGER, TW_SQL_PLAIN, get_inferred,
      "1 where the waker is a guess, or events were lost during the wait." },
    { NULL },
};

const struct tw_sql_table tw_sql_wakeups_table = {
    "wakeups", "One row for each wait from a wakeup until the thread ran.", columns, list,
    &tw_sql_segment_reader
};
