#include <inttypes.h>

#include "analyses/query/sql/query.h"
#include "server/cli/offline.h"
#include "server/cli/report.h"
#include "server/commands/commands.h"

enum { DEFAULT_TIMEOUT_S = 600, MAX_TIMEOUT_S = 7 * 24 * 3600, MAX_LIMIT_MIB = 1 << 24 };

#define MAX_QUERY_BYTES TW_MIB(1)

struct settings {
    struct tw_report_form form;
    struct tw_sql_request request;
    int64_t timeout_s;
};

struct printer {
    struct tw_report_form form;
    struct tw_buffer names; /* Each with a NUL. */
    struct tw_report_column *columns;
    struct tw_report *report;
};

static bool print_columns(void *context, const struct tw_cell *names, size_t count,
                          struct tw_error *err)
{
    struct printer *printer = context;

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

static bool print_result(struct tw_experiment *experiment, const struct tw_sql_request *request,
                         struct tw_report_form form, struct tw_error *err)
{
    struct printer printer = { form };
    const struct tw_sql_sink sink = { print_columns, print_row, &printer };
    bool truncated;
    bool ok = tw_sql_run(experiment, request, &sink, &truncated, err) &&
              tw_report_finish(printer.report, err);

    if (ok && truncated) {
        fflush(stdout);
        fprintf(stderr, "tracewell: the result was truncated at --max-rows %" PRId64 "\n",
                request->max_rows);
    }
    tw_report_destroy(printer.report);
    tw_buffer_free(&printer.names);
    free(printer.columns);
    return ok;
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

static bool run(const struct tw_invocation *invocation, struct tw_error *err)
{
    const struct settings *options = invocation->settings;
    struct tw_engine_options settings = invocation->engine;
    struct tw_sql_request request = options->request;
    struct tw_buffer input = { 0 };
    bool reads_input = strcmp(invocation->operands.items[1], "-") == 0;
    bool ok = tw_report_form_check(options->form, err) && (!reads_input || read_input(&input, err));

    request.query = reads_input ? tw_buffer_str(&input).data : invocation->operands.items[1];
    request.timeout_ms = options->timeout_s * 1000;
    settings.defer_derived = false;
    struct tw_engine *engine = ok ? tw_engine_create(&settings, err) : NULL;
    struct tw_experiment *experiment =
        engine ? tw_offline_open_all(engine, &(tw_words){ invocation->operands.items, 1, 1 }, err)
               : NULL;

    ok = experiment && print_result(experiment, &request, options->form, err);
    tw_experiment_release(experiment);
    tw_engine_destroy(engine);
    tw_buffer_free(&input);
    return ok;
}

#define AT(member) offsetof(struct settings, member)

static const struct tw_option options[] = {
    TW_REPORT_OPTIONS(AT(form)),
    { "--max-rows", "N", "print at most N rows (default: all)", TW_OPTION_NUMBER,
      AT(request.max_rows), 1, INT64_MAX },
    { "--timeout", "SECONDS", "CPU time for the query (default: 600)", TW_OPTION_NUMBER,
      AT(timeout_s), 1, MAX_TIMEOUT_S },
    { "--max-memory", "MIB", "memory for the query (default: 256)", TW_OPTION_NUMBER,
      AT(request.memory_mib), 16, MAX_LIMIT_MIB },
    { "--max-scratch", "MIB", "disk space for its sorts (default: 8192)", TW_OPTION_NUMBER,
      AT(request.scratch_mib), 1, MAX_LIMIT_MIB },
    { NULL },
};

static const struct settings defaults = {
    .request = { .max_rows = INT64_MAX,
                 .max_bytes = INT64_MAX,
                 .memory_mib = TW_SQL_MEMORY_MIB,
                 .scratch_mib = TW_SQL_SCRATCH_MIB },
    .timeout_s = DEFAULT_TIMEOUT_S,
};

const struct tw_command tw_sql_command = {
    .name = "sql",
    .operands = "TRACE QUERY",
    .summary = "run an SQL query (or with -, standard input) on a trace",
    .least_operands = 2,
    .most_operands = 2,
    .options = options,
    .default_settings = &defaults,
    .settings_bytes = sizeof defaults,
    .run = run,
};
