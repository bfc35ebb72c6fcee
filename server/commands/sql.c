#include <inttypes.h>

#include "analyses/query/export/rowset.h"
#include "server/cli/each.h"
#include "server/cli/report.h"
#include "server/cli/sql_options.h"
#include "server/commands/commands.h"

#define MAX_QUERY_BYTES TW_MIB(1)

enum { AHEAD = 16 };

struct settings {
    struct tw_report_form form;
    struct tw_sql_limits limits;
    int64_t max_rows;
    bool for_each;
};

struct printer {
    struct tw_report_form form;
    struct tw_sql_request request;
    struct tw_buffer names; /* Each with a NUL. */
    struct tw_report_column *columns;
    struct tw_report *report;
};

static bool print_columns(void *context, const struct tw_cell *names, size_t count,
                          struct tw_error *err)
{
    struct printer *printer = context;

    if (printer->report) /* An earlier trace had the same. */
        return true;
    for (size_t i = 0; i < count; i++) {
        tw_cell_format(names[i], &printer->names);
        tw_buffer_add_byte(&printer->names, '\0');
    }
    printer->columns = tw_alloc(count, sizeof *printer->columns, err);
    if (!printer->columns || !tw_buffer_check(&printer->names, err))
        return false;
    const char *name = tw_buffer_str(&printer->names).data;

    for (size_t i = 0; i < count; i++, name += strlen(name) + 1)
        printer->columns[i] = (struct tw_report_column){ name, name };
    printer->report = tw_report_create(stdout, printer->form, printer->columns, count, err);
    return printer->report;
}

static bool print_row(void *context, const struct tw_cell *cells, size_t count,
                      struct tw_error *err)
{
    (void)count;
    return tw_report_row(((struct printer *)context)->report, cells, err);
}

static struct tw_sql_sink sink_of(struct printer *printer)
{
    return (struct tw_sql_sink){ print_columns, print_row, printer };
}

static bool print_together(const struct tw_engine_options *options, const tw_words *paths,
                           struct printer *printer, struct tw_error *err)
{
    const struct tw_sql_sink sink = sink_of(printer);
    struct tw_engine *engine = tw_engine_create(options, err);
    struct tw_experiment *experiment = engine ? tw_offline_open_all(engine, paths, err) : NULL;
    bool truncated;
    bool ok = experiment && tw_sql_run(experiment, &printer->request, &sink, &truncated, err) &&
              tw_report_finish(printer->report, err);

    if (ok && truncated) {
        fflush(stdout);
        fprintf(stderr, "tracewell: the result was truncated at --max-rows %" PRId64 "\n",
                printer->request.max_rows);
    }
    tw_experiment_release(experiment);
    tw_engine_destroy(engine);
    return ok;
}

/* A trace's rows are held until it has given all, so that one that fails gives none. */
static bool ask_trace(void *context, struct tw_task *task, struct tw_error *err)
{
    const struct tw_sql_request *request = &((const struct printer *)context)->request;
    struct tw_rowset *rowset = task->result;
    const struct tw_sql_sink sink = tw_rowset_sink(rowset);
    struct tw_error note;
    bool truncated;

    *rowset = (struct tw_rowset){ tw_engine_data_folder(task->engine), request->scratch_mib,
                                  task->trace->name };
    if (!tw_task_open(task, err) || !tw_sql_run(task->experiment, request, &sink, &truncated, err))
        return false;
    tw_error_set(&note, TW_ERR_LIMIT, "the result was truncated at --max-rows %" PRId64,
                 request->max_rows);
    if (truncated)
        tw_buffer_add_sized(&task->notes, tw_str_of(note.message));
    return true;
}

static bool print_trace(void *printer, struct tw_task *task, struct tw_error *err)
{
    const struct tw_sql_sink sink = sink_of(printer);

    return task->failure.code || tw_rowset_replay(task->result, &sink, err);
}

static void free_rowset(void *rowset)
{
    tw_rowset_free(rowset);
}

static int print_each(const struct tw_engine_options *options, const tw_words *paths,
                      struct printer *printer, struct tw_error *err)
{
    const struct tw_each each = {
        ask_trace, print_trace, free_rowset, printer, sizeof(struct tw_rowset), AHEAD
    };
    const struct tw_cell source = tw_cell_text(TW_STR("source"));
    struct tw_trace_list list = { 0 };
    size_t failures = 0;
    bool ok = tw_sql_check(printer->request.query, err) &&
              tw_trace_list_add_all(&list, options, paths, err) &&
              tw_each_run(&each, &list, options, &failures, err) &&
              print_columns(printer, &source, 1, err) && /* In case no trace answered. */
              tw_report_finish(printer->report, err);
    int status = tw_each_status(ok, failures, list.traces.count, err);

    tw_trace_list_free(&list);
    return status;
}

static bool read_input(struct tw_buffer *text, struct tw_error *err)
{
    uint8_t *room = tw_buffer_room(text, MAX_QUERY_BYTES + 1);

    if (!room)
        return tw_fail_memory(err);
    size_t size = fread(room, 1, MAX_QUERY_BYTES + 1, stdin);

    room[size] = '\0';
    if (ferror(stdin))
        return tw_fail_errno(err, TW_ERR_IO, "cannot read the query");
    if (size > MAX_QUERY_BYTES || memchr(room, '\0', size))
        return tw_fail(err, TW_ERR_INVALID, "a query must be text of at most 1 MiB");
    return true;
}

static bool check_input_is_free(const tw_words *paths, struct tw_error *err)
{
    for (size_t i = 0; i < paths->count; i++) {
        if (strcmp(paths->items[i], "-") == 0)
            return tw_fail(err, TW_ERR_INVALID, "standard input cannot hold a trace and the query");
    }
    return true;
}

static int run(const struct tw_invocation *invocation, struct tw_error *err)
{
    const struct settings *settings = invocation->settings;
    const tw_words paths = { invocation->operands.items, invocation->operands.count - 1 };
    const char *query = paths.items[paths.count];
    const bool reads_input = strcmp(query, "-") == 0;
    struct tw_engine_options options = invocation->engine;
    struct tw_buffer input = { 0 };
    bool ok = tw_report_form_check(settings->form, err) &&
              (!reads_input || (check_input_is_free(&paths, err) && read_input(&input, err)));
    struct printer printer = {
        settings->form,
        tw_sql_request_within(settings->limits, reads_input ? tw_buffer_str(&input).data : query)
    };
    int status = EXIT_FAILURE;

    printer.request.max_rows = settings->max_rows;
    options.defer_derived = false;
    if (ok && settings->for_each)
        status = print_each(&options, &paths, &printer, err);
    else if (ok && print_together(&options, &paths, &printer, err))
        status = EXIT_SUCCESS;
    tw_report_destroy(printer.report);
    tw_buffer_free(&printer.names);
    free(printer.columns);
    tw_buffer_free(&input);
    return status;
}

#define AT(member) offsetof(struct settings, member)

static const struct tw_option options[] = {
    TW_REPORT_OPTIONS(AT(form)),
    { "--each", NULL, "ask each trace by itself; exit with 4 if any could not be used",
      TW_OPTION_SWITCH, AT(for_each) },
    { "--max-rows", "N", "print at most N rows, or N of each trace (default: all)",
      TW_OPTION_NUMBER, AT(max_rows), 1, INT64_MAX },
    TW_SQL_OPTIONS(AT(limits)),
    { NULL },
};

static const struct settings defaults = { .limits = TW_SQL_DEFAULT_LIMITS, .max_rows = INT64_MAX };

const struct tw_command tw_sql_command = {
    .name = "sql",
    .operands = "TRACE... QUERY",
    .summary = "run an SQL query (or with -, standard input) on traces",
    .least_operands = 2,
    .most_operands = SIZE_MAX,
    .options = options,
    .default_settings = &defaults,
    .settings_bytes = sizeof defaults,
    .run_for_status = run,
};
