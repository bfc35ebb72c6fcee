#include "server/options.h"

#include "base/pool.h"

enum { DEFAULT_PORT = 8080, MAX_PORT = 65535, MAX_WORKERS = 256, MAX_BUDGET_MIB = 1 << 20 };
enum {
    SERVE = 1 << TW_COMMAND_SERVE,
    INDEX = 1 << TW_COMMAND_INDEX,
    CALLGRAPH = 1 << TW_COMMAND_CALLGRAPH,
    ANY = ~0
};

const char tw_usage[] =
    "Usage: tracewell [serve] [OPTION]... [TRACE]...   serve, with these traces opened\n"
    "       tracewell index [OPTION]... TRACE...       build indexes ahead of time\n"
    "       tracewell callgraph [OPTION]... TRACE      print a trace's call graph\n"
    "\n"
    "For all commands:\n"
    "  --data-dir DIR         catalog and indexes (default: $XDG_DATA_HOME/tracewell)\n"
    "  --workers N            threads for indexing (default: one for each processor)\n"
    "  --memory-budget MIB    memory for open buffers before they spill (default: 64)\n"
    "  --defer-callgraph      build a call graph when it is first asked for\n"
    "  --help, --version\n"
    "\n"
    "For serve:\n"
    "  --listen HOST:PORT     default: localhost:8080; port 0 picks a free one\n"
    "  --allow-origin ORIGIN  let this web origin use the API; may be repeated\n"
    "  --allow-host NAME      answer to this Host header too; may be repeated\n"
    "  --proxy-auth           a proxy controls access, so listening beyond loopback is safe\n"
    "\n"
    "For callgraph:\n"
    "  --baseline TRACE       compare with another trace\n"
    "  --folded, --json       print folded stacks or JSON, not a table\n"
    "  --group-by LEVEL       all (default), process or thread\n"
    "  --inverted             start from the functions that time was spent in\n"
    "  --tid TID              only this thread; may be repeated\n"
    "  --range START:END      clip calls to these times, in nanoseconds\n"
    "  --max-nodes N          only the N heaviest paths\n";

static bool read_number(const char *text, int64_t least, int64_t most, int64_t *number,
                        struct tw_error *err)
{
    if (tw_str_to_int(tw_str_of(text), number) && *number >= least && *number <= most)
        return true;
    return tw_fail(err, TW_ERR_INVALID, "'%.100s' is not a number from %lld to %lld", text,
                   (long long)least, (long long)most);
}

static bool add_word(tw_words *words, const char *word, struct tw_error *err)
{
    return tw_array_push(words, word) || tw_fail_memory(err);
}

static bool set_data_folder(struct tw_options *options, const char *value, struct tw_error *err)
{
    return tw_path_format(&options->data_folder, err, "%s", value);
}

static bool set_workers(struct tw_options *options, const char *value, struct tw_error *err)
{
    int64_t workers = 0;
    bool ok = read_number(value, 1, MAX_WORKERS, &workers, err);

    options->engine.workers = (unsigned)workers;
    return ok;
}

static bool set_budget(struct tw_options *options, const char *value, struct tw_error *err)
{
    int64_t mib = 0;
    bool ok = read_number(value, 1, MAX_BUDGET_MIB, &mib, err);

    options->engine.budget_bytes = TW_MIB(mib);
    return ok;
}

static bool set_host(struct tw_options *options, struct tw_str host, struct tw_error *err)
{
    if (tw_str_ends(host, TW_STR("]")) && tw_str_take_char(&host, '['))
        host.size--;
    if (!host.size || host.size >= sizeof options->host)
        return tw_fail(err, TW_ERR_INVALID, "the host is empty or too long");
    snprintf(options->host, sizeof options->host, "%.*s", TW_STR_ARG(host));
    return true;
}

static bool set_port(struct tw_options *options, const char *value, struct tw_error *err)
{
    int64_t port = 0;
    bool ok = read_number(value, 0, MAX_PORT, &port, err);

    options->port = (unsigned)port;
    return ok;
}

static bool set_listen(struct tw_options *options, const char *value, struct tw_error *err)
{
    const char *colon = strrchr(value, ':');

    if (!colon)
        return tw_fail(err, TW_ERR_INVALID, "'%.100s' is not of the form HOST:PORT", value);
    return (colon == value || set_host(options, tw_str_between(value, colon), err)) &&
           set_port(options, colon + 1, err);
}

static bool add_origin(struct tw_options *options, const char *value, struct tw_error *err)
{
    if (!strstr(value, "://") || strchr(value, '*'))
        return tw_fail(err, TW_ERR_INVALID,
                       "'%.100s' is not an origin such as https://ide.example.com", value);
    return add_word(&options->allowed_origins, value, err);
}

static bool add_host(struct tw_options *options, const char *value, struct tw_error *err)
{
    return add_word(&options->allowed_hosts, value, err);
}

static bool set_baseline(struct tw_options *options, const char *value, struct tw_error *err)
{
    (void)err;
    options->baseline = value;
    return true;
}

static bool set_grouping(struct tw_options *options, const char *value, struct tw_error *err)
{
    return tw_grouping_parse(value, &options->graph.grouping) ||
           tw_fail(err, TW_ERR_INVALID, "'%.100s' is not all, process or thread", value);
}

static bool add_tid(struct tw_options *options, const char *value, struct tw_error *err)
{
    if (!options->tids)
        options->graph.tids = options->tids = json_array();
    return json_array_append_new(options->tids, json_string_nocheck(value)) == 0 ||
           tw_fail_memory(err);
}

static bool set_range(struct tw_options *options, const char *value, struct tw_error *err)
{
    struct tw_range *range = &options->graph.range;
    struct tw_str text = tw_str_of(value);

    if (tw_str_take_int(&text, &range->start_ns) && tw_str_take_char(&text, ':') &&
        tw_str_to_int(text, &range->end_ns) && range->start_ns <= range->end_ns &&
        tw_time_is_valid(range->start_ns) && tw_time_is_valid(range->end_ns))
        return true;
    return tw_fail(err, TW_ERR_INVALID,
                   "'%.100s' is not of the form START:END, in whole nanoseconds", value);
}

static bool set_max_nodes(struct tw_options *options, const char *value, struct tw_error *err)
{
    return read_number(value, 1, INT64_MAX, &options->max_nodes, err);
}

static const struct {
    const char *name;
    int commands;
    bool (*set)(struct tw_options *options, const char *value, struct tw_error *err);
} valued_options[] = {
    { "--data-dir", ANY, set_data_folder },
    { "-data", SERVE, set_data_folder }, /* Trace Compass's spelling. */
    { "-Dtraceserver.port", SERVE, set_port },
    { "--workers", ANY, set_workers },
    { "--memory-budget", ANY, set_budget },
    { "--listen", SERVE, set_listen },
    { "--allow-origin", SERVE, add_origin },
    { "--allow-host", SERVE, add_host },
    { "--baseline", CALLGRAPH, set_baseline },
    { "--group-by", CALLGRAPH, set_grouping },
    { "--tid", CALLGRAPH, add_tid },
    { "--range", CALLGRAPH, set_range },
    { "--max-nodes", CALLGRAPH, set_max_nodes },
};

static bool set_switch(struct tw_options *options, const char *name)
{
    bool serving = options->command == TW_COMMAND_SERVE;
    bool graphing = options->command == TW_COMMAND_CALLGRAPH;

    if (strcmp(name, "--help") == 0 || strcmp(name, "-h") == 0)
        options->command = TW_COMMAND_HELP;
    else if (strcmp(name, "--version") == 0)
        options->command = TW_COMMAND_VERSION;
    else if (strcmp(name, "--defer-callgraph") == 0)
        options->engine.defer_derived = true;
    else if (serving && strcmp(name, "--proxy-auth") == 0)
        options->proxy_authenticates = true;
    else if (graphing && strcmp(name, "--folded") == 0)
        options->graph_format = TW_PRINT_FOLDED;
    else if (graphing && strcmp(name, "--json") == 0)
        options->graph_format = TW_PRINT_JSON;
    else if (graphing && strcmp(name, "--inverted") == 0)
        options->graph.inverted = true;
    else
        return false;
    return true;
}

/* Users carry over the arguments that they gave to the Java server. */
static bool read_java_option(struct tw_options *options, const char *word, struct tw_error *err)
{
    struct tw_str rest = tw_str_of(word);

    if (tw_str_take(&rest, TW_STR("-Dtraceserver.host=")))
        return set_host(options, rest, err);
    if (strcasecmp(word, "-Dtraceserver.useSSL=true") == 0)
        return tw_fail(err, TW_ERR_UNSUPPORTED,
                       "TLS is not built in; put a proxy in front of the server");
    if (tw_str_starts(rest, TW_STR("-D")) || tw_str_starts(rest, TW_STR("-X")) ||
        tw_str_equal(rest, TW_STR("-vmargs")))
        return true;
    return tw_fail(err, TW_ERR_INVALID, "unknown option");
}

/* Reads the option at `*at`, and moves past its value if that is the next argument. */
static bool read_option(struct tw_options *options, int count, char **arguments, int *at,
                        struct tw_error *err)
{
    const char *word = arguments[*at];

    for (size_t i = 0; i < TW_ARRAY_LEN(valued_options); i++) {
        struct tw_str rest = tw_str_of(word);

        if (!(valued_options[i].commands & 1 << options->command) ||
            !tw_str_take(&rest, tw_str_of(valued_options[i].name)))
            continue;
        if (tw_str_take_char(&rest, '='))
            return valued_options[i].set(options, rest.data, err);
        if (!rest.size)
            return ++*at < count ? valued_options[i].set(options, arguments[*at], err)
                                 : tw_fail(err, TW_ERR_INVALID, "it needs a value");
    }
    if (set_switch(options, word))
        return true;
    return options->command == TW_COMMAND_SERVE
               ? read_java_option(options, word, err)
               : tw_fail(err, TW_ERR_INVALID, "unknown option for this command");
}

static bool read_command(const char *word, enum tw_command *command)
{
    static const char *const names[] = { [TW_COMMAND_SERVE] = "serve",
                                         [TW_COMMAND_INDEX] = "index",
                                         [TW_COMMAND_CALLGRAPH] = "callgraph",
                                         [TW_COMMAND_HELP] = "help" };

    for (size_t i = 0; i < TW_ARRAY_LEN(names); i++) {
        if (strcmp(word, names[i]) == 0) {
            *command = (enum tw_command)i;
            return true;
        }
    }
    return false;
}

static bool choose_data_folder(struct tw_options *options, struct tw_error *err)
{
    const char *data_home = getenv("XDG_DATA_HOME");
    const char *home = getenv("HOME");

    options->engine.data_folder = options->data_folder.text;
    if (options->data_folder.text[0])
        return true;
    if (data_home && data_home[0] == '/')
        return tw_path_format(&options->data_folder, err, "%s/tracewell", data_home);
    if (home && home[0])
        return tw_path_format(&options->data_folder, err, "%s/.local/share/tracewell", home);
    return tw_fail(err, TW_ERR_INVALID, "there is no home folder to keep data in; give --data-dir");
}

bool tw_options_parse(struct tw_options *options, int count, char **arguments, struct tw_error *err)
{
    bool only_traces = false;

    *options = (struct tw_options){ .engine = { .workers = tw_processor_count(),
                                                .budget_bytes = TW_DEFAULT_BUDGET_BYTES },
                                    .host = "localhost",
                                    .port = DEFAULT_PORT,
                                    .graph.range = TW_ALL_TIME,
                                    .max_nodes = INT64_MAX };
    for (int at = count > 1 && read_command(arguments[1], &options->command) ? 2 : 1; at < count;
         at++) {
        const char *word = arguments[at];

        if (options->command >= TW_COMMAND_HELP)
            return true;
        if (!only_traces && strcmp(word, "--") == 0) {
            only_traces = true;
        } else if (!only_traces && word[0] == '-') {
            if (!read_option(options, count, arguments, &at, err))
                return tw_fail(err, err->code, "%.100s: %.300s", word, err->message);
        } else if (word[0] &&
                   !add_word(&options->traces, word, err)) { /* Theia passes an empty one. */
            return false;
        }
    }
    if (options->command == TW_COMMAND_INDEX && !options->traces.count)
        return tw_fail(err, TW_ERR_INVALID, "index needs at least one trace");
    if (options->command == TW_COMMAND_CALLGRAPH && options->traces.count != 1)
        return tw_fail(err, TW_ERR_INVALID, "callgraph needs exactly one trace");
    return options->command >= TW_COMMAND_HELP || choose_data_folder(options, err);
}

void tw_options_free(struct tw_options *options)
{
    free(options->traces.items);
    free(options->allowed_origins.items);
    free(options->allowed_hosts.items);
    json_decref(options->tids);
}
