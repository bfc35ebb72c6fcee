/* What Python's Batch runs on each worker. It reads a job, and prints a line of JSON for each trace
 * as soon as that is done. docs/batches.md has both forms. */
#include "analyses/query/sql/analysis.h"
#include "analyses/workspace/alignment.h"
#include "server/commands/commands.h"
#include "server/commands/export_plan.h"

enum { AHEAD = 4 };

#define DRAIN_BYTES TW_KIB(64)

/* The item of the job that a trace is, or is in. */
struct origin {
    size_t item;
    bool shares_name;
};

struct batch {
    const struct tw_engine_options *options;
    struct tw_sql_limits limits;
    struct tw_trace_list list;
    TW_ARRAY(struct origin) origins; /* One for each trace. */
    bool only_lists;

    /* At most one of these three is set. */
    const char *query;
    const struct tw_query_class *route;
    struct tw_export_plan plan;
    const json_t *params;
};

struct answer {
    struct tw_json members; /* Those that are known while the trace is open. */
    struct tw_rowset rows;
    struct tw_exported exported;
};

static void free_answer(void *result)
{
    struct answer *answer = result;

    tw_buffer_free(&answer->members.out);
    tw_rowset_free(&answer->rows);
    tw_exported_free(&answer->exported);
}

static bool read_traces(struct batch *batch, const json_t *traces, struct tw_error *err)
{
    if (!json_is_array(traces))
        return tw_param_reject("traces", "an array", err);
    for (size_t i = 0; i < json_array_size(traces); i++) {
        const json_t *trace = json_array_get(traces, i);
        struct origin origin = { i };
        const char *path = NULL;
        const char *source = NULL;

        if (!tw_param_require(trace, "path", err) || !tw_param_text(trace, "path", &path, err) ||
            !tw_param_text(trace, "source", &source, err) ||
            !tw_param_bool(trace, "shares_name", &origin.shares_name, err))
            return false;
        if (!tw_trace_list_add(&batch->list, batch->options, path, source ? source : path, err))
            return false;
        while (batch->origins.count < batch->list.traces.count) {
            if (!tw_array_push(&batch->origins, origin))
                return tw_fail_memory(err);
        }
    }
    return true;
}

static bool find_route(struct batch *batch, const char *path, struct tw_error *err)
{
    for (size_t i = 0; i < tw_analysis_count; i++) {
        for (const struct tw_query_class *const *query = tw_analyses[i]->queries; query && *query;
             query++) {
            if (strcmp((*query)->path, path) == 0 && !strchr(path, '{') && !(*query)->writes)
                batch->route = *query;
        }
    }
    return batch->route || tw_fail(err, TW_ERR_INVALID, "there is no route '%.100s'", path);
}

static bool read_export(struct batch *batch, const json_t *export, struct tw_error *err)
{
    struct tw_export_plan *plan = &batch->plan;
    const json_t *datasets = tw_param(export, "datasets");
    bool ok = tw_param_require(export, "to", err) && tw_param_text(export, "to", &plan->to, err) &&
              tw_param_bool(export, "rewrite", &plan->rewrites, err);

    for (size_t i = 0; ok && i < json_array_size(datasets); i++) {
        const json_t *given = json_array_get(datasets, i);
        struct tw_dataset dataset = { 0 };

        ok = tw_param_require(given, "name", err) &&
             tw_param_text(given, "name", &dataset.name, err) &&
             tw_param_text(given, "query", &dataset.query, err) &&
             tw_datasets_add(&plan->datasets, dataset, err);
    }
    plan->limits = batch->limits;
    ok = ok && tw_export_plan_start(plan, batch->options, err);
    for (size_t i = 0; ok && i < json_array_size(datasets); i++) {
        const char *types = "";

        ok = tw_param_text(json_array_get(datasets, i), "types", &types, err) &&
             (!types[strspn(types, "012")] || tw_param_reject("types", "digits from 0 to 2", err));
        tw_types_widen(plan->least_types[i].digits, types);
    }
    return ok;
}

static bool read_job(struct batch *batch, const json_t *job, struct tw_error *err)
{
    const json_t *export = tw_param(job, "export");
    const char *route = NULL;

    batch->params = tw_param(job, "parameters");
    if (!tw_param_text(job, "sql", &batch->query, err) ||
        !tw_param_text(job, "route", &route, err) ||
        !tw_param_bool(job, "list", &batch->only_lists, err))
        return false;
    if (!!batch->query + !!route + !!export > 1)
        return tw_fail(err, TW_ERR_INVALID, "a job has only one of 'sql', 'route' and 'export'");
    return (!batch->query || tw_sql_check(batch->query, err)) &&
           (!route || find_route(batch, route, err)) &&
           (!export || read_export(batch, export, err)) &&
           read_traces(batch, tw_param(job, "traces"), err);
}

static void describe(const struct tw_task *task, struct tw_json *json)
{
    const struct tw_trace *trace = &task->experiment->traces[0];
    const struct tw_range span = tw_trace_span(trace);
    struct tw_notes notes = { 0 };

    tw_json_begin_object(json, "trace");
    tw_json_int(json, "events", (int64_t)tw_index_events(trace->index)->count);
    tw_json_int(json, "start", span.start_ns);
    tw_json_int(json, "end", span.end_ns);
    tw_trace_notes(trace, &notes);
    tw_json_begin_object(json, "properties");
    for (size_t i = 0; i < notes.properties.count; i++) {
        tw_cell_write_key(tw_str_of(notes.properties.items[i].key), json);
        tw_json_text(json, NULL, notes.properties.items[i].value);
    }
    tw_json_end_object(json);
    tw_json_begin_array(json, "warnings");
    for (struct tw_decoder in = tw_buffer_decoder(&task->notes); tw_decoder_left(&in);)
        tw_json_str(json, NULL, tw_decode_sized(&in));
    tw_json_end_array(json);
    tw_json_end_object(json);
    tw_notes_free(&notes);
}

static bool ask(const struct batch *batch, struct tw_task *task, struct tw_error *err)
{
    struct answer *answer = task->result;

    if (batch->query) {
        const struct tw_export_input input = { task->experiment,
                                               tw_sql_request_within(batch->limits, NULL) };

        return tw_export_rows(&input, (struct tw_dataset){ "", batch->query }, &answer->rows, err);
    }
    if (!batch->route)
        return true;
    tw_json_key(&answer->members, "model");
    return batch->route->answer(&(struct tw_question){ task->experiment, .params = batch->params },
                                &answer->members, err);
}

static bool answer_trace(void *context, struct tw_task *task, struct tw_error *err)
{
    const struct batch *batch = context;
    struct answer *answer = task->result;

    if (batch->only_lists)
        return true;
    if (!(batch->plan.to ? tw_export_task(&answer->exported, &batch->plan, task,
                                          batch->origins.items[task->number].shares_name, err)
                         : tw_task_open(task, err) && ask(batch, task, err)))
        return false;
    if (task->experiment)
        describe(task, &answer->members);
    return tw_buffer_check(&answer->members.out, err);
}

static void write_files(const struct tw_exported *exported, struct tw_json *json)
{
    tw_json_begin_array(json, "files");
    for (size_t i = 0; i < exported->count; i++) {
        const struct tw_export_file *file = &exported->files[i];

        tw_json_begin_object(json, NULL);
        tw_json_text(json, "table", file->dataset.name);
        tw_json_text(json, "path", file->path.text);
        tw_json_bool(json, "written", !file->is_current);
        tw_json_text(json, "types", file->types);
        tw_json_end_object(json);
    }
    tw_json_end_array(json);
}

static bool write_answer(const struct batch *batch, const struct answer *answer,
                         struct tw_json *json, struct tw_error *err)
{
    if (answer->members.out.size)
        tw_json_raw(json, NULL, tw_buffer_str(&answer->members.out));
    if (batch->only_lists)
        return true;
    if (batch->plan.to)
        write_files(&answer->exported, json);
    if (!batch->query)
        return true;
    bool ok = tw_rowset_replay(
        &answer->rows, &(struct tw_sql_sink){ tw_sql_json_columns, tw_sql_json_row, json }, err);

    tw_json_end_array(json);
    return ok;
}

static void drain(void *context, struct tw_buffer *out)
{
    (void)context;
    fwrite(out->data, 1, out->size, stdout);
    out->size = 0;
}

static bool print_line(void *context, struct tw_task *task, struct tw_error *err)
{
    const struct batch *batch = context;
    const struct answer *answer = task->result;
    struct tw_json json = { .drain = drain, .drain_bytes = DRAIN_BYTES };
    bool ok = true;

    if (answer->exported.is_unwritable) {
        *err = task->failure;
        return false;
    }
    tw_json_begin_object(&json, NULL);
    tw_json_int(&json, "item", (int64_t)batch->origins.items[task->number].item);
    tw_json_text(&json, "source", task->trace->name);
    tw_json_text(&json, "path", task->trace->path);
    if (task->failure.code)
        tw_json_text(&json, "error", task->failure.message);
    else
        ok = write_answer(batch, answer, &json, err);
    tw_json_end_object(&json);
    ok = ok && tw_print_json(&json, err) &&
         (fflush(stdout) == 0 || tw_fail_errno(err, TW_ERR_IO, "cannot write the output"));
    tw_buffer_free(&json.out);
    return ok;
}

/* For an export with no traces: what the folder has of each query. */
static bool print_survey(const struct tw_export_plan *plan, struct tw_error *err)
{
    bool ok = true;

    for (size_t i = 0; ok && i < plan->datasets.count; i++) {
        const struct tw_dataset dataset = plan->datasets.items[i];
        struct tw_export_types types;
        struct tw_json json = { 0 };
        struct tw_error discord;

        if (!dataset.query)
            continue;
        tw_json_begin_object(&json, NULL);
        tw_json_text(&json, "table", dataset.name);
        if (!tw_export_survey(plan->to, dataset, types.digits, &discord))
            tw_json_text(&json, "error", discord.message);
        tw_json_text(&json, "types", types.digits);
        tw_json_end_object(&json);
        ok = tw_print_json(&json, err);
    }
    return ok;
}

static int run(const struct tw_invocation *invocation, struct tw_error *err)
{
    struct tw_engine_options options = invocation->engine;
    struct batch batch = { &options, *(const struct tw_sql_limits *)invocation->settings };
    const struct tw_each each = { answer_trace,          print_line, free_answer,     &batch,
                                  sizeof(struct answer), AHEAD,      .is_quiet = true };
    json_error_t problem;
    json_t *job = json_loadf(stdin, 0, &problem);
    size_t failures = 0;

    options.defer_derived = false;
    bool ok = (job || tw_fail(err, TW_ERR_INVALID, "the job is not JSON: %s", problem.text)) &&
              read_job(&batch, job, err) &&
              (batch.list.traces.count ? tw_each_run(&each, &batch.list, &options, &failures, err)
                                       : print_survey(&batch.plan, err));
    int status = tw_each_status(ok, failures, batch.list.traces.count, err);

    tw_export_plan_free(&batch.plan);
    tw_trace_list_free(&batch.list);
    free(batch.origins.items);
    json_decref(job);
    return status;
}

static const struct tw_option options[] = { TW_SQL_OPTIONS(0), { NULL } };
static const struct tw_sql_limits defaults = TW_SQL_DEFAULT_LIMITS;

const struct tw_command tw_batch_command = {
    .name = "batch",
    .operands = "< JOB.json",
    .summary = "answer a job for each of its traces, as Python's Batch does on its workers",
    .options = options,
    .default_settings = &defaults,
    .settings_bytes = sizeof defaults,
    .run_for_status = run,
};
