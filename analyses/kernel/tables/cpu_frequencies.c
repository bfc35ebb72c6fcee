#include "analyses/kernel/tables/columns.h"

static bool add(tw_sql_tracks *tracks, struct tw_sql_track cpu, struct tw_error *err)
{
    cpu.attr = tw_state_find(cpu.state, cpu.attr, "Frequency");
    return tw_sql_add_track(tracks, cpu, err);
}

static bool list(struct tw_sql_trace *trace, tw_sql_tracks *tracks, struct tw_error *err)
{
    return tw_sql_list_cpus(trace, tracks, add, err);
}

static const struct tw_sql_column columns[] = {
    TW_SQL_CPU_BY(TW_SQL_GROUP, tw_sql_get_number),
    { "khz", TW_SQL_INTEGER, TW_SQL_PLAIN, tw_sql_get_value, "The frequency.", .unit = "kHz" },
    TW_SQL_TS,
    TW_SQL_DUR,
    TW_SQL_END_TS,
    { NULL },
};

const struct tw_sql_table tw_sql_cpu_frequencies_table = {
    "cpu_frequencies", "One row for each stretch at one frequency.", columns, list,
    &tw_sql_interval_reader
};
