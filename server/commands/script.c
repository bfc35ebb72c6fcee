#include "analyses/engine/folder.h"
#include "analyses/query/scripts/lua.h"
#include "server/cli/offline.h"
#include "server/cli/report.h"
#include "server/commands/commands.h"
#include "storage/state/state_walk.h"

enum { MAX_TIMEOUT_S = 7 * 24 * 3600, MAX_MEMORY_MIB = 1 << 24 };

struct settings {
    struct tw_report_form form;
    bool lists_intervals, rebuilds;
    tw_words arguments;
    int64_t timeout_s, memory_mib;
};

/* The first is left out unless there are several traces. */
static const struct tw_report_column summary_columns[] = { { "source", "Trace" },
                                                           { "attribute", "Attribute" },
                                                           { "intervals", "Intervals" },
                                                           { "total", "Total" } };
static const struct tw_report_column interval_columns[] = { { "source", "Trace" },
                                                            { "attribute", "Attribute" },
                                                            { "ts", "Start" },
                                                            { "dur", "Duration" },
                                                            { "value", "Value" } };

struct printer {
    const struct tw_state *state;
    struct tw_cell source;
    bool lists_intervals;
    size_t first_column;
    struct tw_report *report;
    struct tw_buffer path;
    struct tw_intervals cursor;
};

static void add_path(const struct tw_state *state, tw_attr attr, struct tw_buffer *path)
{
    if (tw_state_parent(state, attr)) {
        add_path(state, tw_state_parent(state, attr), path);
        tw_buffer_add_byte(path, '/');
    }
    tw_buffer_add_str(path, tw_state_name(state, attr));
}

static bool print_attribute(struct printer *printer, tw_attr attr, struct tw_error *err)
{
    struct tw_interval interval;
    enum tw_step step;
    int64_t count = 0;
    int64_t total_ns = 0;

    tw_buffer_clear(&printer->path);
    add_path(printer->state, attr, &printer->path);
    struct tw_cell path = tw_cell_text(tw_buffer_str(&printer->path));

    tw_intervals_seek(&printer->cursor, printer->state, attr, INT64_MIN);
    while ((step = tw_intervals_next(&printer->cursor, &interval, err)) == TW_STEP_ITEM) {
        struct tw_cell row[] = { printer->source, path, tw_cell_integer(interval.start_ns),
                                 tw_cell_duration(interval.end_ns - interval.start_ns),
                                 tw_script_cell(tw_state_names(printer->state), interval.value) };

        if (!interval.value.type)
            continue;
        count++;
        total_ns += interval.end_ns - interval.start_ns;
        if (printer->lists_intervals &&
            !tw_report_row(printer->report, row + printer->first_column, err))
            return false;
    }
    struct tw_cell summary[] = { printer->source, path, tw_cell_integer(count),
                                 tw_cell_duration(total_ns) };

    return step == TW_STEP_END && tw_buffer_check(&printer->path, err) &&
           (printer->lists_intervals || !count ||
            tw_report_row(printer->report, summary + printer->first_column, err));
}

static bool start_report(struct printer *printer, struct tw_report_form form, struct tw_error *err)
{
    const bool lists = printer->lists_intervals;
    const size_t count = lists ? TW_ARRAY_LEN(interval_columns) : TW_ARRAY_LEN(summary_columns);

    printer->report = tw_report_create(
        stdout, form, (lists ? interval_columns : summary_columns) + printer->first_column,
        count - printer->first_column, err);
    return printer->report;
}

static bool print_result(struct printer *printer, const struct tw_state *state,
                         struct tw_report_form form, struct tw_error *err)
{
    bool ok = printer->report || start_report(printer, form, err);

    printer->state = state;
    printer->cursor = (struct tw_intervals){ 0 };
    for (tw_attr attr = TW_ROOT_ATTR; ok && (attr = tw_state_walk(state, attr));)
        ok = print_attribute(printer, attr, err);
    tw_intervals_free(&printer->cursor);
    return ok;
}

/* Standard output is the result's, and what a script prints may come from the trace. */
static void print_lines(struct tw_str text)
{
    while (text.size) {
        struct tw_str line = tw_str_take_until(&text, '\n');

        for (bool is_first = true; line.size; is_first = false) {
            fputs(is_first ? "" : "\t", stderr);
            tw_print_plain(stderr, tw_str_take_until(&line, '\t'), "");
        }
        fputc('\n', stderr);
    }
}

static bool read_source(const char *path, struct tw_buffer *source, struct tw_error *err)
{
    FILE *file = strcmp(path, "-") == 0 ? stdin : fopen(path, "re");
    uint8_t *room = tw_buffer_room(source, TW_LUA_MAX_SOURCE_BYTES + 1);

    if (file && room)
        source->size = fread(room, 1, TW_LUA_MAX_SOURCE_BYTES + 1, file);
    bool ok = (file && !ferror(file)) ||
              tw_fail_errno(err, TW_ERR_NOT_FOUND, "cannot read the script '%s'", path);

    if (file && file != stdin)
        fclose(file);
    return ok && tw_buffer_check(source, err);
}

/* A value is JSON if it reads as that, and otherwise text. */
static bool read_arguments(const tw_words *words, json_t *arguments, struct tw_error *err)
{
    for (size_t i = 0; i < words->count; i++) {
        const char *word = words->items[i];
        const char *equals = strchr(word, '=');
        json_t *value = equals ? json_loads(equals + 1, JSON_DECODE_ANY, NULL) : NULL;

        if (!equals || json_object_setn_new(arguments, word, (size_t)(equals - word),
                                            value ? value : json_string(equals + 1)) != 0)
            return tw_fail(err, TW_ERR_INVALID, "--arg needs NAME=VALUE, in UTF-8");
    }
    return true;
}

/* The trace's index keeps the latest result of each script file. */
static bool run_on_trace(const struct tw_invocation *invocation, const struct tw_lua_script *script,
                         const struct tw_trace *trace, struct printer *printer,
                         struct tw_error *err)
{
    const struct settings *settings = invocation->settings;
    struct tw_uuid prefix = tw_uuid_from_name(tw_path_base(*tw_array_last(&invocation->operands)));
    struct tw_path index;
    struct tw_path folder;

    if (!tw_index_folder(trace->index, &index, err) ||
        !tw_path_format(&folder, err, "%s/" TW_SCRIPTS_FOLDER, index.text))
        return false;
    struct tw_script_result *result = tw_lua_result(
        script, trace, (struct tw_script_recipe){ folder.text, prefix.text, 0, settings->rebuilds },
        err);
    bool ok = result && print_result(printer, result->state, settings->form, err);

    if (!ok && err->code == TW_ERR_CORRUPT) /* The next run then checks every block. */
        tw_index_doubt(trace->index);
    tw_script_result_destroy(result);
    return ok;
}

static bool run_on_all(const struct tw_invocation *invocation, const struct tw_lua_script *script,
                       const struct tw_experiment *experiment, struct tw_error *err)
{
    const struct settings *settings = invocation->settings;
    struct printer printer = { .lists_intervals = settings->lists_intervals,
                               .first_column = experiment->trace_count == 1 };
    bool ok = true;

    for (size_t i = 0; ok && i < experiment->trace_count; i++) {
        printer.source = tw_cell_text(tw_str_of(experiment->traces[i].name));
        ok = run_on_trace(invocation, script, &experiment->traces[i], &printer, err);
    }
    ok = ok && tw_report_finish(printer.report, err);
    tw_report_destroy(printer.report);
    tw_buffer_free(&printer.path);
    return ok;
}

static bool run(const struct tw_invocation *invocation, struct tw_error *err)
{
    const struct settings *settings = invocation->settings;
    const tw_words paths = { invocation->operands.items, invocation->operands.count - 1 };
    struct tw_engine_options options = invocation->engine;
    struct tw_buffer source = { 0 };
    json_t *arguments = json_object();
    bool ok = tw_report_form_check(settings->form, err) &&
              read_arguments(&settings->arguments, arguments, err) &&
              read_source(paths.items[paths.count], &source, err);
    struct tw_lua_script script = { tw_buffer_str(&source), arguments, settings->timeout_s * 1000,
                                    settings->memory_mib, .print = print_lines };

    options.defer_derived = true;
    struct tw_engine *engine =
        ok && tw_lua_check(&script, err) ? tw_engine_create(&options, err) : NULL;
    struct tw_experiment *experiment = engine ? tw_offline_open_all(engine, &paths, err) : NULL;

    ok = experiment && run_on_all(invocation, &script, experiment, err);
    tw_experiment_release(experiment);
    tw_engine_destroy(engine);
    tw_buffer_free(&source);
    json_decref(arguments);
    return ok;
}

#define AT(member) offsetof(struct settings, member)

static const struct tw_option options[] = {
    TW_REPORT_OPTIONS(AT(form)),
    { "--intervals", NULL, "print every interval, not a line for each attribute", TW_OPTION_SWITCH,
      AT(lists_intervals) },
    { "--arg", "NAME=VALUE", "set a member of the script's table 'arguments'", TW_OPTION_WORDS,
      AT(arguments) },
    { "--rebuild", NULL, "run it even if its result is stored", TW_OPTION_SWITCH, AT(rebuilds) },
    { "--timeout", "SECONDS", "CPU time (default: 30, and 5 for each million events)",
      TW_OPTION_NUMBER, AT(timeout_s), 1, MAX_TIMEOUT_S },
    { "--max-memory", "MIB", "memory for the script (default: 256)", TW_OPTION_NUMBER,
      AT(memory_mib), TW_LUA_LEAST_MEMORY_MIB, MAX_MEMORY_MIB },
    { NULL },
};

static const struct settings defaults = { 0 };

const struct tw_command tw_script_command = {
    .name = "script",
    .operands = "TRACE... FILE.lua",
    .summary = "run a Lua script (or with -, standard input) on each trace",
    .least_operands = 2,
    .most_operands = SIZE_MAX,
    .options = options,
    .default_settings = &defaults,
    .settings_bytes = sizeof defaults,
    .run = run,
};
