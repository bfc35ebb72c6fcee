#include <libgen.h>

#include "analyses/workspace/folders.h"
#include "server/cli/pipes.h"
#include "server/commands/commands.h"
#include "server/commands/export_database.h"

enum { AHEAD = 32 };

struct settings {
    const char *to, *source;
    tw_words tables, queries;
    bool together, rewrites;
    struct tw_sql_limits limits;
};

struct export
{
    struct tw_export_plan plan;
    tw_owned_paths query_names;
    struct tw_trace_list list;
    size_t failures;

    bool *shares_name;             /* For each trace. */
    struct tw_export_types *types; /* For each dataset, the widest that any file has. */
    bool types_differ;
    struct tw_error discord; /* If the folder is left without one schema. */
    size_t written, current;
};

static bool names_database(const char *path)
{
    const char *extension = strrchr(path, '.');

    return extension && (strcmp(extension, ".sqlite") == 0 || strcmp(extension, ".sqlite3") == 0 ||
                         strcmp(extension, ".db") == 0);
}

static bool read_datasets(struct export *export, const struct settings *settings,
                          struct tw_error *err)
{
    tw_datasets *datasets = &export->plan.datasets;
    bool ok = true;

    for (size_t i = 0; ok && i < settings->tables.count; i++)
        ok = tw_datasets_add(datasets, (struct tw_dataset){ settings->tables.items[i] }, err);
    for (size_t i = 0; ok && i < settings->queries.count; i++) {
        const char *word = settings->queries.items[i];
        const char *equals = strchr(word, '=');
        char *name = equals ? strndup(word, (size_t)(equals - word)) : NULL;

        if (!equals)
            return tw_fail(err, TW_ERR_INVALID, "--query needs NAME=QUERY");
        if (!name || !tw_array_push(&export->query_names, name)) {
            free(name);
            return tw_fail_memory(err);
        }
        ok = tw_datasets_add(datasets, (struct tw_dataset){ name, equals + 1 }, err);
    }
    return ok;
}

/* Exports from several directories may meet in one folder, so a source is an absolute path. A link
 * keeps its own name. */
static bool name_source(const char *operand, struct tw_path *name, struct tw_error *err)
{
    const struct tw_str base = tw_path_base(operand);
    const bool has_own_name = !tw_str_equal(base, TW_STR(".")) && !tw_str_equal(base, TW_STR(".."));
    struct tw_path given;
    struct tw_path folder;

    if (!tw_path_format(&given, err, "%s", operand))
        return false;
    if (tw_names_pipe(operand) ||
        !realpath(has_own_name ? dirname(given.text) : given.text, folder.text))
        return tw_path_format(name, err, "%s", operand);
    if (!has_own_name)
        return tw_path_format(name, err, "%s", folder.text);
    return tw_path_format(name, err, "%s/%.*s", folder.text[1] ? folder.text : "",
                          TW_STR_ARG(base));
}

static bool list_traces(struct export *export, const struct tw_invocation *invocation,
                        struct tw_error *err)
{
    const struct settings *settings = invocation->settings;

    for (size_t i = 0; i < invocation->operands.count; i++) {
        const char *operand = invocation->operands.items[i];
        struct tw_path name;

        if (!name_source(operand, &name, err) ||
            !tw_trace_list_add(&export->list, &invocation->engine, operand,
                               settings->source ? settings->source : name.text, err))
            return false;
    }
    return true;
}

static bool export_trace(void *context, struct tw_task *task, struct tw_error *err)
{
    const struct export *export = context;

    return tw_export_task(task->result, &export->plan, task, export->shares_name[task->number],
                          err);
}

static void count_files(struct export *export, const struct tw_exported *exported)
{
    for (size_t i = 0; i < exported->count; i++) {
        const struct tw_export_file *file = &exported->files[i];
        char *widest = export->types[i].digits;

        export->types_differ |= widest[0] && strcmp(widest, file->types) != 0;
        tw_types_widen(widest, file->types);
        export->current += file->is_current;
        export->written += !file->is_current;
    }
}

static bool take_trace(void *context, struct tw_task *task, struct tw_error *err)
{
    const struct tw_exported *exported = task->result;

    if (!task->failure.code)
        count_files(context, exported);
    if (exported->is_unwritable)
        *err = task->failure;
    return !exported->is_unwritable;
}

static bool find_namesakes(struct export *export, struct tw_error *err)
{
    const size_t count = export->list.traces.count;
    size_t *firsts = tw_alloc(count + 1, sizeof *firsts, err); /* By name: 1 + a trace's number. */
    struct tw_names names = { 0 };

    export->shares_name = firsts ? tw_alloc(count, sizeof *export->shares_name, err) : NULL;
    for (size_t i = 0; export->shares_name && i < count; i++) {
        size_t *first =
            &firsts[tw_names_intern(&names, tw_path_base(export->list.traces.items[i].name))];

        if (*first)
            export->shares_name[i] = export->shares_name[*first - 1] = true;
        else
            *first = i + 1;
    }
    tw_names_free(&names);
    free(firsts);
    return export->shares_name;
}

/* Starts from the types that earlier exports to the folder have. Afterwards, it says if those are
 * now too narrow. */
static void survey(struct export *export, bool is_afterwards)
{
    struct tw_export_plan *plan = &export->plan;

    for (size_t i = 0; i < plan->datasets.count; i++) {
        struct tw_error discord;

        if (plan->datasets.items[i].query &&
            !tw_export_survey(plan->to, plan->datasets.items[i], plan->least_types[i].digits,
                              &discord) &&
            is_afterwards)
            export->discord = discord;
    }
}

/* The types of a query's columns follow from its values. If they differ between traces, another
 * round rewrites the files that have narrower ones. */
static bool export_each(struct export *export, const struct tw_engine_options *options,
                        struct tw_error *err)
{
    struct tw_export_plan *plan = &export->plan;
    struct tw_each each = {
        export_trace, take_trace, tw_exported_free, export, sizeof(struct tw_exported), AHEAD
    };
    bool ok = find_namesakes(export, err) &&
              tw_each_run(&each, &export->list, options, &export->failures, err);
    const size_t written = export->written;
    const size_t current = export->current;
    size_t failures = export->failures;

    plan->rewrites = false;
    each.is_quiet = true;
    while (ok && export->types_differ && failures == export->failures) {
        memcpy(plan->least_types, export->types, plan->datasets.count * sizeof *export->types);
        export->types_differ = false;
        failures = 0;
        ok = tw_each_run(&each, &export->list, options, &failures, err);
    }
    export->written = written;
    export->current = current;
    return ok && (failures == export->failures ||
                  tw_fail(err, TW_ERR_IO, "the traces changed during the export; run it again"));
}

/* `operands` borrows from `paths`. */
static bool name_operands(const tw_words *given, tw_owned_paths *paths, tw_words *operands,
                          struct tw_error *err)
{
    for (size_t i = 0; i < given->count; i++) {
        struct tw_path name;

        if (!name_source(given->items[i], &name, err) || !tw_owned_paths_add(paths, name.text, err))
            return false;
        if (!tw_array_push(operands, paths->items[i]))
            return tw_fail_memory(err);
    }
    return true;
}

/* Other sets may begin with the same trace, so all the operands make the source. Files are named
 * after its last part, which is the first operand's. */
static bool name_together(const tw_words *operands, struct tw_buffer *source, struct tw_error *err)
{
    for (size_t left = operands->count; left--;)
        tw_buffer_printf(source, "%s%s", operands->items[left], left ? "\n" : "");
    return tw_buffer_check(source, err);
}

static bool export_together(struct export *export, const struct tw_invocation *invocation,
                            const struct tw_engine_options *options, struct tw_error *err)
{
    const struct settings *settings = invocation->settings;
    tw_owned_paths paths = { 0 };
    tw_words operands = { 0 };
    struct tw_engine *engine = name_operands(&invocation->operands, &paths, &operands, err)
                                   ? tw_engine_create(options, err)
                                   : NULL;
    struct tw_experiment *experiment = engine ? tw_offline_open_all(engine, &operands, err) : NULL;
    struct tw_exported exported = { 0 };
    struct tw_buffer source = { 0 };
    bool ok = experiment;

    if (ok && names_database(settings->to))
        ok = tw_export_together_to_database(&export->plan, experiment, err);
    else if (ok)
        ok = name_together(&operands, &source, err) &&
             tw_exported_find(&exported, &export->plan,
                              settings->source ? settings->source : tw_buffer_str(&source).data, 0,
                              false, err) &&
             tw_exported_write(&exported, &export->plan, experiment, NULL, err);
    count_files(export, &exported);
    tw_exported_free(&exported);
    tw_buffer_free(&source);
    tw_experiment_release(experiment);
    tw_engine_destroy(engine);
    free(operands.items);
    tw_owned_paths_free(&paths);
    return ok;
}

static bool export_all(struct export *export, const struct tw_invocation *invocation,
                       struct tw_error *err)
{
    const struct settings *settings = invocation->settings;
    struct tw_engine_options options = invocation->engine;

    options.defer_derived = false;
    if (!read_datasets(export, settings, err) ||
        !tw_export_plan_start(&export->plan, &options, err))
        return false;
    export->types = tw_alloc(export->plan.datasets.count, sizeof *export->types, err);
    if (!export->types)
        return false;
    if (!settings->together && !list_traces(export, invocation, err))
        return false;
    if (names_database(settings->to))
        return settings->together ? export_together(export, invocation, &options, err)
                                  : tw_export_each_to_database(&export->plan, &export->list,
                                                               &options, &export->failures, err);
    survey(export, false);
    bool ok = settings->together ? export_together(export, invocation, &options, err)
                                 : export_each(export, &options, err);

    survey(export, true);
    return ok;
}

static bool check_usage(const struct tw_invocation *invocation, struct tw_error *err)
{
    const struct settings *settings = invocation->settings;

    if (!settings->to || !*settings->to)
        return tw_fail(err, TW_ERR_INVALID, "export needs --to, with a folder or a FILE.sqlite");
    if (settings->source && !*settings->source)
        return tw_fail(err, TW_ERR_INVALID, "--source needs a name");
    /* Each pipe has the same name, and would replace the files of the one before. */
    for (size_t i = 0; i < invocation->operands.count; i++) {
        if (!settings->source && !names_database(settings->to) &&
            tw_names_pipe(invocation->operands.items[i]))
            return tw_fail(err, TW_ERR_INVALID, "a trace from a pipe needs --source NAME");
    }
    return !settings->source || settings->together || invocation->operands.count == 1 ||
           tw_fail(err, TW_ERR_INVALID, "--source names one trace, folder or archive");
}

static int run(const struct tw_invocation *invocation, struct tw_error *err)
{
    const struct settings *settings = invocation->settings;
    struct export export = { { settings->to, settings->limits, settings->rewrites } };

    if (!check_usage(invocation, err))
        return TW_EXIT_USAGE;
    bool ok = export_all(&export, invocation, err);

    if (ok && !names_database(settings->to))
        printf("%zu files written, %zu up to date\n", export.written, export.current);
    int status = tw_each_status(ok, export.failures, export.list.traces.count, err);

    if (ok && export.discord.code) {
        if (status != EXIT_SUCCESS)
            tw_print_error(err);
        *err = export.discord;
        status = TW_EXIT_UNUSABLE;
    }
    tw_export_plan_free(&export.plan);
    tw_trace_list_free(&export.list);
    tw_owned_paths_free(&export.query_names);
    free(export.shares_name);
    free(export.types);
    return status;
}

#define AT(member) offsetof(struct settings, member)

static const struct tw_option options[] = {
    { "--to", "PATH", "a folder for TABLE/NAME.parquet, or a FILE.sqlite", TW_OPTION_TEXT, AT(to) },
    { "--table", "TABLE", "export this table, not all; may be repeated", TW_OPTION_WORDS,
      AT(tables) },
    { "--query", "NAME=QUERY", "export a query's rows as a table; may be repeated", TW_OPTION_WORDS,
      AT(queries) },
    { "--together", NULL, "export the traces as one experiment, on one time axis", TW_OPTION_SWITCH,
      AT(together) },
    { "--source", "NAME", "call the trace this, in place of its path", TW_OPTION_TEXT, AT(source) },
    { "--rewrite", NULL, "write the files that are up to date, too", TW_OPTION_SWITCH,
      AT(rewrites) },
    TW_SQL_OPTIONS(AT(limits)),
    { NULL },
};

static const struct settings defaults = { .limits = TW_SQL_DEFAULT_LIMITS };

const struct tw_command tw_export_command = {
    .name = "export",
    .operands = "TRACE... --to PATH",
    .summary = "write tables or queries as Parquet files, or as an SQLite database",
    .least_operands = 1,
    .most_operands = SIZE_MAX,
    .options = options,
    .default_settings = &defaults,
    .settings_bytes = sizeof defaults,
    .run_for_status = run,
};
