#include "analyses/common/tables/segment_logs.h"
#include "analyses/futexes/analysis.h"

static bool list(struct tw_sql_trace *trace, tw_sql_tracks *tracks, struct tw_error *err)
{
    const struct tw_futexes *futexes = tw_sql_result(trace, &tw_futexes_analysis, err);

    return futexes && tw_sql_add_log(trace, &futexes->logs[TW_FUTEX_CHARTED], 0, tracks, err) &&
           tw_sql_add_log(trace, &futexes->logs[TW_FUTEX_UNCHARTED], 0, tracks, err);
}

static struct tw_cell get_address(struct tw_sql_row *row)
{
    return tw_cell_integer(tw_sql_segment(row)->value);
}

static struct tw_cell get_op(struct tw_sql_row *row)
{
    return tw_cell_integer(tw_sql_segment_key(row)->numbers[TW_FUTEX_OP]);
}

static struct tw_cell get_operation(struct tw_sql_row *row)
{
    return tw_cell_text(tw_futex_command_name(get_op(row).integer));
}

static struct tw_cell get_waits(struct tw_sql_row *row)
{
    return tw_cell_integer(tw_futex_waits(get_op(row).integer));
}

static struct tw_cell get_result(struct tw_sql_row *row)
{
    return tw_cell_integer(tw_sql_segment_key(row)->numbers[TW_FUTEX_RESULT]);
}

static const struct tw_sql_column columns[] = {
    { "address", TW_SQL_INTEGER, TW_SQL_LABEL, get_address,
      "The futex, in its process. `printf('%#x', address)` shows it as findings do." },
    { "operation", TW_SQL_TEXT, TW_SQL_LABEL, get_operation, "Such as `WAIT` or `WAKE`." },
    { "waits", TW_SQL_INTEGER, TW_SQL_LABEL, get_waits, "1 if the operation can sleep." },
    TW_SQL_TS,
    TW_SQL_DUR,
    TW_SQL_END_TS,
    { "result", TW_SQL_INTEGER, TW_SQL_PLAIN, get_result,
      "How many it woke, or an error: -110 for a timeout." },
    { "op", TW_SQL_INTEGER, TW_SQL_PLAIN, get_op, "The operation as it was passed, with flags." },
    TW_SQL_OWNER_COLUMNS,
    { NULL },
};

const struct tw_sql_table tw_sql_futex_calls_table = {
    "futex_calls",
    "One row for each futex call whose entry and exit were both traced.",
    columns,
    list,
    &tw_sql_segment_reader,
    .has_many_tracks = true
};
