#include "analyses/kernel/tables/columns.h"

static bool add(tw_sql_tracks *tracks, struct tw_sql_track cpu, struct tw_error *err)
{
    cpu.attr = tw_state_find(cpu.state, cpu.attr, "Current_thread");
    return tw_sql_add_track(tracks, cpu, err);
}

static bool list(struct tw_sql_trace *trace, tw_sql_tracks *tracks, struct tw_error *err)
{
    return tw_sql_list_cpus(trace, tracks, add, err);
}

static struct tw_cell get_pid(struct tw_sql_row *row)
{
    return tw_sql_pid_of_thread(row, row->interval.detail.first);
}

static struct tw_cell get_utid(struct tw_sql_row *row)
{
    return tw_sql_utid(row, row->interval.detail.first);
}

static const struct tw_sql_column columns[] = {
    TW_SQL_CPU_BY(TW_SQL_GROUP, tw_sql_get_number),
    TW_SQL_TID_BY(TW_SQL_LABEL, tw_sql_get_value),
    TW_SQL_TS,
    TW_SQL_DUR,
    TW_SQL_END_TS,
    TW_SQL_PID_BY(TW_SQL_LABEL, get_pid),
    TW_SQL_UTID_BY(TW_SQL_LABEL, get_utid),
    { NULL },
};

const struct tw_sql_table tw_sql_sched_table = {
    "sched", "One row for each run of a thread on a CPU; idle time has none.", columns, list,
    &tw_sql_interval_reader
};
