#include "server/commands/export_database.h"

#include <libgen.h>

#include "analyses/query/export/database.h"
#include "analyses/query/export/staged_file.h"

struct output {
    const struct tw_export_plan *plan;
    struct tw_staged_file file;
    struct tw_database *database;
    bool has_trace;
};

/* All the rows of a trace are read before any is added, so that one that fails adds none. */
struct rows {
    struct tw_rowset *rowsets;
    size_t count;
};

static void free_rows(void *result)
{
    struct rows *rows = result;

    for (size_t i = 0; i < rows->count; i++)
        tw_rowset_free(&rows->rowsets[i]);
    free(rows->rowsets);
}

static bool read_rows(struct rows *rows, const struct tw_export_plan *plan,
                      struct tw_experiment *experiment, const char *source, struct tw_error *err)
{
    rows->rowsets = tw_alloc(plan->datasets.count, sizeof *rows->rowsets, err);
    bool ok = rows->rowsets;

    for (; ok && rows->count < plan->datasets.count; rows->count++) {
        const struct tw_dataset dataset = plan->datasets.items[rows->count];
        const struct tw_export_input input =
            tw_export_plan_input(plan, dataset, experiment, source);

        ok = tw_export_rows(&input, dataset, &rows->rowsets[rows->count], err);
    }
    return ok;
}

static bool add_rows(struct output *output, const struct rows *rows, struct tw_error *err)
{
    bool ok = true;

    for (size_t i = 0; ok && i < rows->count; i++)
        ok = tw_database_add(output->database, output->plan->datasets.items[i].name,
                             &rows->rowsets[i], err);
    output->has_trace = true;
    return ok;
}

static bool open_output(struct output *output, const struct tw_export_plan *plan,
                        struct tw_error *err)
{
    struct tw_path folder;
    struct stat status;

    *output = (struct output){ plan, .file.fd = -1 };
    if (stat(plan->to, &status) == 0 && (status.st_size || !S_ISREG(status.st_mode)) &&
        !tw_is_exported_database(plan->to))
        return tw_fail(err, TW_ERR_CONFLICT, "'%.400s' exists, and is no earlier export", plan->to);
    if (tw_path_format(&folder, err, "%s", plan->to) &&
        tw_staged_open(&output->file, dirname(folder.text), tw_path_base(plan->to), err))
        output->database = tw_database_create(output->file.path.text, err);
    return output->database;
}

/* If no trace could be used, an earlier export stays. */
static bool close_output(struct output *output, bool ok, struct tw_error *err)
{
    ok = ok && (!output->has_trace ||
                (tw_database_finish(output->database, err) && tw_staged_sync(&output->file, err) &&
                 tw_staged_publish(&output->file, output->plan->to, true, err)));
    tw_database_destroy(output->database);
    tw_staged_close(&output->file);
    return ok;
}

static bool read_trace(void *output, struct tw_task *task, struct tw_error *err)
{
    return tw_task_open(task, err) && read_rows(task->result, ((struct output *)output)->plan,
                                                task->experiment, task->trace->name, err);
}

static bool add_trace(void *output, struct tw_task *task, struct tw_error *err)
{
    return task->failure.code || add_rows(output, task->result, err);
}

bool tw_export_each_to_database(const struct tw_export_plan *plan, const struct tw_trace_list *list,
                                const struct tw_engine_options *options, size_t *failures,
                                struct tw_error *err)
{
    struct output output;
    const struct tw_each each = { read_trace, add_trace, free_rows, &output, sizeof(struct rows) };
    bool ok = open_output(&output, plan, err) && tw_each_run(&each, list, options, failures, err);

    return close_output(&output, ok, err);
}

bool tw_export_together_to_database(const struct tw_export_plan *plan,
                                    struct tw_experiment *experiment, struct tw_error *err)
{
    struct output output;
    struct rows rows = { 0 };
    bool ok = open_output(&output, plan, err) && read_rows(&rows, plan, experiment, NULL, err) &&
              add_rows(&output, &rows, err);

    free_rows(&rows);
    return close_output(&output, ok, err);
}
