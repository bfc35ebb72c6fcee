#include "analyses/common/meters/table.h"
#include "analyses/common/tables/segments.h"
#include "analyses/perf_counters/analysis.h"

static bool list(struct tw_sql_trace *trace, tw_sql_tracks *tracks, struct tw_error *err)
{
    const struct tw_meters *meters = tw_sql_result(trace, &tw_perf_counters_analysis, err);

    return meters && tw_sql_processes(trace, err) && tw_sql_add_meters(meters, tracks, err);
}

static struct tw_cell get_cpu(struct tw_sql_row *row)
{
    const struct tw_meter *meter = tw_sql_meter(row);

    return meter->group == TW_PERF_OF_CPU ? tw_cell_integer(meter->numbers[TW_PERF_OWNER])
                                          : TW_NULL_CELL;
}

static const struct tw_sql_column columns[] = {
    { "name", TW_SQL_TEXT, TW_SQL_GROUP, tw_sql_get_meter_name,
      "Such as `cpu_instructions` or `thread_cache_misses`." },
    { "cpu", TW_SQL_INTEGER, TW_SQL_GROUP, get_cpu, "The CPU, if it is a CPU's counter." },
    TW_SQL_TS,
    { "increase", TW_SQL_INTEGER, TW_SQL_PLAIN, tw_sql_get_amount,
      "Since the event before on that CPU, or of that thread." },
    TW_SQL_TID_BY(TW_SQL_LABEL, tw_sql_get_owner_tid),
    TW_SQL_PID_BY(TW_SQL_LABEL, tw_sql_get_owner_pid),
    TW_SQL_UTID_BY(TW_SQL_LABEL, tw_sql_get_owner_utid),
    { NULL },
};

const struct tw_sql_table tw_sql_perf_counters_table = {
    "perf_counters",
    "One row for each event at which a counter in LTTng's contexts has risen, with the thread that "
    "was running.",
    columns, list, &tw_sql_meter_reader
};
