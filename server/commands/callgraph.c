#include "analyses/callgraph/collect.h"
#include "analyses/callgraph/folded.h"
#include "analyses/callgraph/regressions.h"
#include "base/units.h"
#include "server/cli/offline.h"
#include "server/cli/report.h"
#include "server/commands/commands.h"

enum { EXIT_REGRESSED = 3, MAX_NAMED_REGRESSIONS = 10 };

struct settings {
    struct tw_graph_request graph;
    tw_words tids;
    const char *baseline;
    struct tw_threshold threshold;
    int64_t max_nodes;
    bool folded;
    struct tw_report_form form;
};

static bool print_tree(const struct tw_graph *graph, const tw_graph_nodes *order,
                       struct tw_report_form form, struct tw_error *err)
{
    static const struct tw_report_column columns[] = {
        { "id", NULL },       { "parentId", NULL }, { "total", "Total" }, { "self", "Self" },
        { "calls", "Calls" }, { "min", NULL },      { "max", NULL },      { "name", "Function" },
    };
    struct place {
        uint32_t row, depth; /* Both from 1. */
    } *places = tw_alloc(graph->nodes.count, sizeof *places, err);
    struct tw_report *report =
        places ? tw_report_create(stdout, form, columns, TW_ARRAY_LEN(columns), err) : NULL;
    bool ok = report;

    for (uint32_t i = 0; ok && i < order->count; i++) {
        const struct tw_graph_node *node = &graph->nodes.items[order->items[i]];
        const struct tw_graph_times *times = &node->side[TW_SIDE_CURRENT];
        struct place above = places[node->parent];
        struct tw_cell name = tw_cell_text(tw_graph_name(graph, order->items[i]));

        name.indent = above.depth;
        places[order->items[i]] = (struct place){ i + 1, above.depth + 1 };
        ok = tw_report_row(
            report,
            (struct tw_cell[]){ tw_cell_integer(i), tw_cell_integer((int64_t)above.row - 1),
                                tw_cell_duration(times->total_ns), tw_cell_duration(times->self_ns),
                                tw_cell_integer(times->calls), tw_cell_duration(node->min_ns),
                                tw_cell_duration(node->max_ns), name },
            err);
    }
    ok = ok && tw_report_finish(report, err);
    tw_report_destroy(report);
    free(places);
    return ok;
}

static bool print_change(struct tw_report *report, const struct tw_graph *graph, uint32_t number,
                         struct tw_str path, struct tw_error *err)
{
    const struct tw_graph_node *node = &graph->nodes.items[number];
    const struct tw_graph_times *now = &node->side[TW_SIDE_CURRENT];
    const struct tw_graph_times *before = &node->side[TW_SIDE_BASELINE];
    const struct tw_cell cells[] = {
        tw_cell_change(tw_self_change_ns(node)),
        tw_cell_change(tw_total_change_ns(node)),
        tw_cell_duration(now->total_ns),
        tw_cell_duration(before->total_ns),
        tw_cell_duration(now->self_ns),
        tw_cell_duration(before->self_ns),
        tw_cell_integer(now->calls),
        tw_cell_integer(before->calls),
        tw_cell_text(tw_graph_name(graph, number)),
        tw_cell_text(path),
    };

    return tw_report_row(report, cells, err);
}

static bool print_changes(const struct tw_graph *graph, const tw_graph_nodes *order,
                          const struct settings *options, struct tw_error *err)
{
    static const struct tw_report_column columns[] = {
        { "selfChange", "Self change" },
        { "totalChange", "Total change" },
        { "total", "Total" },
        { "baselineTotal", "Total before" },
        { "self", NULL },
        { "baselineSelf", NULL },
        { "calls", "Calls" },
        { "baselineCalls", "Calls before" },
        { "name", NULL },
        { "path", "Path" },
    };
    struct tw_report *report =
        tw_report_create(stdout, options->form, columns, TW_ARRAY_LEN(columns), err);
    struct tw_buffer path = { 0 };
    bool ok = report;

    for (size_t i = 0; ok && i < TW_MIN(order->count, (size_t)options->max_nodes); i++) {
        tw_graph_format_path(graph, order->items[i], &path);
        ok = tw_buffer_check(&path, err) &&
             print_change(report, graph, order->items[i], tw_buffer_str(&path), err);
    }
    ok = ok && tw_report_finish(report, err);
    tw_report_destroy(report);
    tw_buffer_free(&path);
    return ok;
}

static bool print_line(void *out, struct tw_str line, struct tw_error *err)
{
    return fwrite(line.data, 1, line.size, out) == line.size ||
           tw_fail_errno(err, TW_ERR_IO, "cannot write the output");
}

/* Names the paths that passed the threshold, and counts them. */
static size_t print_verdict(const struct tw_graph *graph, const tw_graph_nodes *worst,
                            const struct tw_threshold *threshold)
{
    struct tw_buffer path = { 0 };
    size_t count = 0;

    for (size_t i = 0; i < worst->count; i++) {
        const struct tw_graph_node *node = &graph->nodes.items[worst->items[i]];

        if (!tw_threshold_is_passed(threshold, node) || count++ >= MAX_NAMED_REGRESSIONS)
            continue;
        tw_graph_format_path(graph, worst->items[i], &path);
        fprintf(stderr, "tracewell: slower: %.*s: %s, was %s\n", TW_STR_ARG(tw_buffer_str(&path)),
                tw_label_duration((double)node->side[TW_SIDE_CURRENT].total_ns).text,
                tw_label_duration((double)node->side[TW_SIDE_BASELINE].total_ns).text);
    }
    if (count)
        fprintf(stderr, "tracewell: call paths that passed the threshold: %zu\n", count);
    tw_buffer_free(&path);
    return count;
}

static bool print_graph(const struct tw_graph *graph, const struct settings *options,
                        bool *regressed, struct tw_error *err)
{
    tw_graph_nodes heaviest = { 0 };
    tw_graph_nodes worst = { 0 };
    bool ok = !options->baseline || tw_graph_order_by_regression(graph, &worst, err);

    for (tw_name line = 1; line < tw_names_limit(&graph->warnings); line++) {
        fputs("tracewell: warning: ", stderr);
        tw_print_plain(stderr, tw_names_text(&graph->warnings, line), "");
        fputc('\n', stderr);
    }
    if (options->baseline && !options->folded)
        ok = ok && print_changes(graph, &worst, options, err);
    else
        ok = ok && tw_graph_order(graph, (size_t)options->max_nodes, &heaviest, err) &&
             (options->folded
                  ? tw_graph_fold(graph, &heaviest, options->baseline, print_line, stdout, err)
                  : print_tree(graph, &heaviest, options->form, err));
    ok = ok && (fflush(stdout) == 0 || tw_fail_errno(err, TW_ERR_IO, "cannot write the output"));
    *regressed = ok && print_verdict(graph, &worst, &options->threshold);
    free(heaviest.items);
    free(worst.items);
    return ok;
}

static bool check_options(const struct settings *options, struct tw_error *err)
{
    if (options->threshold.is_set && !options->baseline)
        return tw_fail(err, TW_ERR_INVALID, "--fail-above needs --baseline");
    if (options->folded && (options->form.json || options->form.csv))
        return tw_fail(err, TW_ERR_INVALID, "--folded goes with neither --json nor --csv");
    return tw_report_form_check(options->form, err);
}

/* A job whose tracing broke must not pass as one that got faster. */
static bool check_comparable(const struct tw_graph *graph, struct tw_error *err)
{
    for (size_t i = 1; i < graph->nodes.count; i++) {
        if (graph->nodes.items[i].side[TW_SIDE_CURRENT].calls)
            return true;
    }
    return tw_fail(err, TW_ERR_INVALID, "the trace has no calls to hold against the threshold");
}

static bool collect(const struct tw_invocation *invocation, struct tw_graph *graph,
                    struct tw_error *err)
{
    const struct settings *options = invocation->settings;
    struct tw_engine_options settings = invocation->engine;
    struct tw_graph_request request = options->graph;
    json_t *tids = options->tids.count ? json_array() : NULL;
    struct tw_experiment *baseline = NULL;

    for (size_t i = 0; i < options->tids.count; i++)
        json_array_append_new(tids, json_string_nocheck(options->tids.items[i]));
    request.tids = tids;
    settings.defer_derived = false;
    struct tw_engine *engine = tw_engine_create(&settings, err);
    struct tw_experiment *experiment =
        engine ? tw_offline_open(engine, invocation->operands.items[0], err) : NULL;

    if (experiment && options->baseline)
        baseline = tw_offline_open(engine, options->baseline, err);
    bool ok = experiment && (baseline || !options->baseline) &&
              tw_graph_collect(graph, experiment, baseline, &request, err);

    json_decref(tids);
    tw_experiment_release(baseline);
    tw_experiment_release(experiment);
    tw_engine_destroy(engine);
    return ok;
}

static bool run(const struct tw_invocation *invocation, struct tw_error *err)
{
    const struct settings *options = invocation->settings;
    struct tw_graph graph = { 0 };
    bool regressed = false;
    bool ok = check_options(options, err) && collect(invocation, &graph, err) &&
              (!options->threshold.is_set || check_comparable(&graph, err)) &&
              print_graph(&graph, options, &regressed, err);

    tw_graph_free(&graph);
    if (regressed)
        exit(EXIT_REGRESSED); /* So that a job can tell it from an error. */
    return ok;
}

static bool set_grouping(void *settings, const char *value, struct tw_error *err)
{
    return tw_grouping_parse(value, &((struct settings *)settings)->graph.grouping) ||
           tw_fail(err, TW_ERR_INVALID, "'%.100s' is not all, process or thread", value);
}

static bool set_threshold(void *settings, const char *value, struct tw_error *err)
{
    return tw_threshold_parse(&((struct settings *)settings)->threshold, value, err);
}

#define AT(member) offsetof(struct settings, member)

static const struct tw_option options[] = {
    { "--baseline", "TRACE", "list what changed since this trace, the worst first", TW_OPTION_TEXT,
      AT(baseline) },
    { "--fail-above", "GROWTH", "exit with 3 if a path got slower by more, such as 10% or 5ms",
      TW_OPTION_CUSTOM, .set = set_threshold },
    { "--folded", NULL, "print folded stacks, not a table", TW_OPTION_SWITCH, AT(folded) },
    TW_REPORT_OPTIONS(AT(form)),
    { "--group-by", "LEVEL", "all (default), process or thread", TW_OPTION_CUSTOM,
      .set = set_grouping },
    { "--inverted", NULL, "start from the functions that time was spent in", TW_OPTION_SWITCH,
      AT(graph.inverted) },
    { "--tid", "TID", "only this thread; may be repeated", TW_OPTION_WORDS, AT(tids) },
    { "--range", "START:END", "clip calls to these times, in nanoseconds", TW_OPTION_RANGE,
      AT(graph.range) },
    { "--max-nodes", "N", "only the N heaviest paths, or the N worst changes", TW_OPTION_NUMBER,
      AT(max_nodes), 1, INT64_MAX },
    { NULL },
};

static const struct settings defaults = { .graph.range = { TW_TIME_MIN, TW_TIME_MAX },
                                          .max_nodes = INT64_MAX };

const struct tw_command tw_callgraph_command = {
    .name = "callgraph",
    .operands = "TRACE",
    .summary = "print a trace's call graph, or compare it with another's",
    .least_operands = 1,
    .most_operands = 1,
    .options = options,
    .default_settings = &defaults,
    .settings_bytes = sizeof defaults,
    .run = run,
};
