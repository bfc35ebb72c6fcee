#include "analyses/common/tables/segment_logs.h"
#include "analyses/irqs/analysis.h"

static bool list(struct tw_sql_trace *trace, tw_sql_tracks *tracks, struct tw_error *err)
{
    const struct tw_segment_log *log = tw_sql_result(trace, &tw_irqs_analysis, err);

    return log && tw_sql_add_log(trace, log, 0, tracks, err);
}

static struct tw_cell get_irq(struct tw_sql_row *row)
{
    return tw_cell_integer(tw_sql_segment_key(row)->numbers[0]);
}

static struct tw_cell get_name(struct tw_sql_row *row)
{
    return tw_cell_text(tw_sql_segment_key(row)->name);
}

static struct tw_cell get_cpu(struct tw_sql_row *row)
{
    return tw_cell_integer(row->owner);
}

static struct tw_cell get_handled(struct tw_sql_row *row)
{
    return tw_cell_integer(tw_sql_segment(row)->value != 0);
}

static const struct tw_sql_column columns[] = {
    { "irq", TW_SQL_INTEGER, TW_SQL_LABEL, get_irq, "The line's number." },
    { "name", TW_SQL_TEXT, TW_SQL_LABEL, get_name, "The handler's name." },
    TW_SQL_CPU_BY(TW_SQL_LABEL, get_cpu),
    TW_SQL_TS,
    TW_SQL_DUR,
    TW_SQL_END_TS,
    { "handled", TW_SQL_INTEGER, TW_SQL_PLAIN, get_handled,
      "0 if the interrupt was not from this handler's device." },
    { NULL },
};

const struct tw_sql_table tw_sql_irq_handlers_table = {
    "irq_handlers",
    "One row for each run of a device's handler whose entry and exit were both traced.", columns,
    list, &tw_sql_segment_reader
};
