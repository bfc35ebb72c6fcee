#include "analyses/engine/folder.h"
#include "analyses/query/scripts/lua.h"
#include "analyses/query/xml/document.h"
#include "analyses/query/xml/program.h"
#include "server/cli/offline.h"
#include "server/cli/script_report.h"
#include "server/commands/commands.h"

enum { MAX_TIMEOUT_S = 7 * 24 * 3600, MAX_MEMORY_MIB = 1 << 24 };

struct settings {
    struct tw_report_form form;
    bool lists_intervals, lists_segments, rebuilds;
    tw_words arguments;
    const char *analysis;
    int64_t timeout_s, memory_mib;
};

struct job {
    const struct settings *settings;
    const char *path;
    struct tw_lua_script script;
    json_t *roots; /* For an XML file, an array of its root; otherwise NULL. */
    struct tw_script_report report;
};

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

/* No Lua script starts with '<', or with the mark of UTF-16. */
static bool is_xml(struct tw_str source)
{
    tw_str_take(&source, TW_STR("\xef\xbb\xbf"));
    return tw_str_starts(tw_str_trim(source), TW_STR("<")) ||
           tw_str_starts(source, TW_STR("\xff\xfe")) || tw_str_starts(source, TW_STR("\xfe\xff"));
}

static bool compile(struct job *job, struct tw_error *err)
{
    const struct settings *settings = job->settings;

    if (!is_xml(job->script.source))
        return settings->analysis ? tw_fail(err, TW_ERR_INVALID, "--analysis is for XML files")
                                  : tw_lua_check(&job->script, err);
    if (settings->arguments.count || settings->memory_mib)
        return tw_fail(err, TW_ERR_INVALID, "--arg and --max-memory are for Lua scripts");
    json_t *root = tw_xml_load(job->script.source, err);

    return root && ((job->roots = json_pack("[o]", root)) || tw_fail_memory(err));
}

static struct tw_script_result *run_xml(const struct job *job, const json_t *analysis,
                                        const struct tw_trace *trace, struct tw_script_recipe place,
                                        struct tw_error *err)
{
    json_t *wanted = tw_xml_job(analysis, job->roots);
    struct tw_xml_run run = { TW_XML_ANALYSE, wanted, job->script.timeout_ms };
    struct tw_script_result *result = tw_xml_result(run, trace, place, err);
    struct tw_buffer notes = { 0 };

    if (result && tw_script_result_printed(result, &notes, err))
        print_lines(tw_buffer_str(&notes));
    tw_buffer_free(&notes);
    json_decref(wanted);
    return result;
}

/* `analysis` is an XML element, or NULL for Lua. The trace's index keeps the latest result of each
 * script file, and of each analysis in one. */
static bool run_one(struct job *job, const json_t *analysis, const struct tw_trace *trace,
                    struct tw_error *err)
{
    const char *id = tw_xml_attribute(analysis, "id");
    struct tw_path name;
    struct tw_path index;
    struct tw_path folder;

    if (!tw_path_format(&name, err, "%.*s%s", TW_STR_ARG(tw_path_base(job->path)), id) ||
        !tw_index_folder(trace->index, &index, err) ||
        !tw_path_format(&folder, err, "%s/" TW_SCRIPTS_FOLDER, index.text))
        return false;
    struct tw_uuid prefix = tw_uuid_from_name(tw_str_of(name.text));
    struct tw_script_recipe place = { folder.text, prefix.text, 0, job->settings->rebuilds };
    struct tw_script_result *result = analysis ? run_xml(job, analysis, trace, place, err)
                                               : tw_lua_result(&job->script, trace, place, err);
    bool ok = result &&
              tw_script_report_add(&job->report, trace->name, analysis ? id : NULL, result, err);

    if (!ok && err->code == TW_ERR_CORRUPT) /* The next run then checks every block. */
        tw_index_doubt(trace->index);
    tw_script_result_destroy(result);
    return ok;
}

static bool run_on_trace(struct job *job, const struct tw_trace *trace, struct tw_error *err)
{
    const char *chosen = job->settings->analysis;
    const json_t *element;

    if (!job->roots)
        return run_one(job, NULL, trace, err);
    for (size_t at = 0; (element = tw_xml_next(json_array_get(job->roots, 0), NULL, &at));) {
        const json_t *provider = tw_xml_provider(element, job->roots);

        if (!provider || !(chosen ? tw_xml_says(element, "id", chosen)
                                  : tw_xml_fit(provider, trace->index) != TW_XML_FITS_NOT))
            continue;
        if (!(chosen || tw_xml_check_fit(provider, trace, err)) ||
            !run_one(job, element, trace, err))
            return false;
    }
    return true;
}

static bool run_on_all(struct job *job, const struct tw_experiment *experiment,
                       struct tw_error *err)
{
    const struct settings *settings = job->settings;

    job->report = (struct tw_script_report){ settings->form,
                                             settings->lists_segments    ? TW_ROWS_OF_SEGMENTS
                                             : settings->lists_intervals ? TW_ROWS_OF_INTERVALS
                                                                         : TW_ROWS_OF_ATTRIBUTES,
                                             experiment->trace_count > 1 };
    for (size_t i = 0; i < experiment->trace_count; i++) {
        if (!run_on_trace(job, &experiment->traces[i], err))
            return false;
    }
    if (job->report.report)
        return tw_report_finish(job->report.report, err);
    if (settings->analysis)
        return tw_fail(err, TW_ERR_INVALID, "the file has no analysis '%s'", settings->analysis);
    return tw_fail(
        err, TW_ERR_INVALID,
        "the file has no analysis for this type of trace; --analysis ID runs one anyway");
}

static bool run(const struct tw_invocation *invocation, struct tw_error *err)
{
    const struct settings *settings = invocation->settings;
    const tw_words paths = { invocation->operands.items, invocation->operands.count - 1 };
    struct tw_engine_options options = invocation->engine;
    struct job job = { settings, paths.items[paths.count] };
    struct tw_buffer source = { 0 };
    json_t *arguments = json_object();
    bool ok = tw_report_form_check(settings->form, err) &&
              (!settings->lists_intervals || !settings->lists_segments ||
               tw_fail(err, TW_ERR_INVALID, "choose --intervals or --segments")) &&
              read_arguments(&settings->arguments, arguments, err) &&
              read_source(job.path, &source, err);

    job.script =
        (struct tw_lua_script){ tw_buffer_str(&source), arguments, settings->timeout_s * 1000,
                                settings->memory_mib, .print = print_lines };
    options.defer_derived = true;
    struct tw_engine *engine = ok && compile(&job, err) ? tw_engine_create(&options, err) : NULL;
    struct tw_experiment *experiment = engine ? tw_offline_open_all(engine, &paths, err) : NULL;

    ok = experiment && run_on_all(&job, experiment, err);
    tw_script_report_free(&job.report);
    tw_experiment_release(experiment);
    tw_engine_destroy(engine);
    tw_buffer_free(&source);
    json_decref(job.roots);
    json_decref(arguments);
    return ok;
}

#define AT(member) offsetof(struct settings, member)

static const struct tw_option options[] = {
    TW_REPORT_OPTIONS(AT(form)),
    { "--intervals", NULL, "print every interval, not a line for each attribute", TW_OPTION_SWITCH,
      AT(lists_intervals) },
    { "--segments", NULL, "print the segments instead", TW_OPTION_SWITCH, AT(lists_segments) },
    { "--analysis", "ID", "run only this analysis of an XML file, whatever the trace's type",
      TW_OPTION_TEXT, AT(analysis) },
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
    .operands = "TRACE... FILE",
    .summary = "run a Lua script or XML analyses (with -, from standard input) on each trace",
    .least_operands = 2,
    .most_operands = SIZE_MAX,
    .options = options,
    .default_settings = &defaults,
    .settings_bytes = sizeof defaults,
    .run = run,
};
