#include "analyses/common/tables/columns.h"

static bool list(struct tw_sql_trace *trace, tw_sql_tracks *tracks, struct tw_error *err)
{
    const struct tw_processes *model = tw_sql_processes(trace, err);
    bool *is_merged = model ? tw_alloc(model->processes.count, sizeof *is_merged, err) : NULL;
    bool ok = is_merged;

    /* A pid that was only assumed is given up once its thread's true one is known. */
    for (size_t i = 1; ok && i < model->processes.count; i++)
        is_merged[i] = model->processes.items[i].assumed;
    for (size_t i = 1; ok && i < model->threads.count; i++)
        is_merged[model->threads.items[i].process] = false;
    for (tw_process_number number = 1; ok && number < model->processes.count; number++) {
        struct tw_sql_track track = { .source = &model->processes.items[number],
                                      .process = number };

        ok = is_merged[number] || tw_sql_add_track(tracks, track, err);
    }
    free(is_merged);
    return ok;
}

static struct tw_cell get_name(struct tw_sql_row *row)
{
    const struct tw_process *process = row->track->source;

    return tw_sql_name(&row->track->trace->processes->names, process->name);
}

static struct tw_cell get_assumed(struct tw_sql_row *row)
{
    const struct tw_process *process = row->track->source;

    return tw_cell_integer(process->assumed);
}

static const struct tw_sql_column columns[] = {
    TW_SQL_PID,
    { "name", TW_SQL_TEXT, TW_SQL_GROUP, get_name, "Its name." },
    { "pid_is_assumed", TW_SQL_INTEGER, TW_SQL_PLAIN, get_assumed,
      "1 if the trace never gave the pid, so that it is the tid of the first thread." },
    TW_SQL_UPID,
    { NULL },
};

const struct tw_sql_table tw_sql_processes_table = { "processes", "One row for each process.",
                                                     columns, list };
