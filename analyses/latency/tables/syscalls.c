#include "analyses/kernel/tables/columns.h"
#include "analyses/latency/tables/latencies.h"

static bool list(struct tw_sql_trace *trace, tw_sql_tracks *tracks, struct tw_error *err)
{
    const struct tw_latency_result *result = tw_sql_latencies(trace, err);

    return result &&
           tw_sql_add_track(tracks, (struct tw_sql_track){ .source = &result->syscalls }, err);
}

static struct tw_cell get_name(struct tw_sql_row *row)
{
    const struct tw_kernel_result *kernel =
        tw_sql_result(row->track->trace, &tw_kernel_analysis, &row->err);
    const struct tw_segment *call = row->item;

    return tw_sql_syscall_name(row, kernel, tw_latencies_syscall(&kernel->latencies, call->key));
}

static struct tw_cell get_result(struct tw_sql_row *row)
{
    const struct tw_segment *call = row->item;

    return tw_cell_integer(call->value);
}

static const struct tw_sql_column columns[] = {
    TW_SQL_TID_BY(TW_SQL_LABEL, tw_sql_get_owner_tid),
    { "name", TW_SQL_TEXT, TW_SQL_LABEL, get_name, "The call's name.", .is_lasting = true },
    TW_SQL_TS,
    TW_SQL_DUR,
    TW_SQL_END_TS,
    { "result", TW_SQL_INTEGER, TW_SQL_PLAIN, get_result, "What it returned." },
    TW_SQL_PID_BY(TW_SQL_LABEL, tw_sql_get_owner_pid),
    TW_SQL_UTID_BY(TW_SQL_LABEL, tw_sql_get_owner_utid),
    { NULL },
};

const struct tw_sql_table tw_sql_syscalls_table = {
    "syscalls", "One row for each system call whose entry and exit were both traced.", columns,
    list, &tw_sql_segment_reader
};
