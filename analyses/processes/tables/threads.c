#include "analyses/common/tables/columns.h"

static bool list(struct tw_sql_trace *trace, tw_sql_tracks *tracks, struct tw_error *err)
{
    const struct tw_processes *model = tw_sql_processes(trace, err);
    bool ok = model;

    for (tw_thread_number number = 1; ok && number < model->threads.count; number++) {
        const struct tw_thread *thread = tw_thread_at(model, number);
        /* One that only metadata names may have been given a time outside the trace. */
        int64_t start_ns =
            TW_MIN(TW_MAX(thread->life.start_ns, trace->span.start_ns), trace->span.end_ns);
        int64_t end_ns = TW_MIN(TW_MAX(thread->life.end_ns, start_ns), trace->span.end_ns);

        ok = tw_sql_add_track(tracks,
                              (struct tw_sql_track){ .source = thread,
                                                     .thread = number,
                                                     .process = thread->process,
                                                     .span = { start_ns, end_ns } },
                              err);
    }
    return ok;
}

static struct tw_cell get_name(struct tw_sql_row *row)
{
    const struct tw_thread *thread = row->track->source;

    return tw_sql_name(&row->track->trace->processes->names, thread->name);
}

static struct tw_cell get_parent(struct tw_sql_row *row)
{
    const struct tw_thread *thread = row->track->source;

    return tw_sql_utid(row, thread->parent);
}

static const struct tw_sql_column columns[] = {
    TW_SQL_TID,
    TW_SQL_PID,
    { "name", TW_SQL_TEXT, TW_SQL_GROUP, get_name, "Its last name." },
    TW_SQL_TS,
    TW_SQL_DUR,
    TW_SQL_END_TS,
    TW_SQL_UTID,
    TW_SQL_UPID,
    { "parent_utid", TW_SQL_INTEGER, TW_SQL_KEY, get_parent, "The thread that created it." },
    { NULL },
};

const struct tw_sql_table tw_sql_threads_table = { "threads",
                                                   "One row for each lifetime of a thread.",
                                                   columns, list };
