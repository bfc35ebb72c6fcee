#include <unistd.h>

#include "server/cli/offline.h"
#include "server/commands/callgraph_report.h"
#include "server/commands/commands.h"

struct settings {
    struct tw_graph_request graph;
    tw_words tids, baselines;
    struct tw_selection selection;
    struct tw_threshold threshold;
    struct tw_graph_form form;
};

static bool check_options(const struct settings *options, struct tw_error *err)
{
    struct tw_report_form report = options->form.report;

    if (options->threshold.is_set && !options->baselines.count)
        return tw_fail(err, TW_ERR_INVALID, "--fail-above needs --baseline");
    if ((options->selection.only.count || options->selection.ignored.count) &&
        !options->baselines.count)
        return tw_fail(err, TW_ERR_INVALID, "--only and --ignore need --baseline");
    if (options->form.folded && (report.json || report.csv))
        return tw_fail(err, TW_ERR_INVALID, "--folded goes with neither --json nor --csv");
    if (options->form.pprof &&
        (options->form.folded || report.json || report.csv || options->baselines.count))
        return tw_fail(err, TW_ERR_INVALID,
                       "--pprof goes with none of --folded, --json, --csv and --baseline");
    if (options->form.pprof && isatty(STDOUT_FILENO))
        return tw_fail(err, TW_ERR_INVALID, "--pprof writes binary data; redirect it to a file");
    return tw_report_form_check(report, err) && tw_selection_check(&options->selection, err);
}

struct summed_graph {
    struct tw_graph_request request;
    struct tw_graph graph;
};

/* The first experiment settles the measure. */
static bool add_experiment(void *context, struct tw_experiment *experiment, struct tw_error *err)
{
    struct summed_graph *sum = context;
    struct tw_graph more = { 0 };

    if (!sum->graph.measures.count)
        return tw_graph_collect(&sum->graph, experiment, NULL, &sum->request, err);
    sum->request.measure = tw_graph_measure_name(&sum->graph, sum->graph.measure).data;
    bool ok = tw_graph_collect(&more, experiment, NULL, &sum->request, err) &&
              (more.measure.unit == sum->graph.measure.unit ||
               tw_fail(err, TW_ERR_INVALID, "the traces measure '%.100s' in different units",
                       sum->request.measure)) &&
              tw_graph_add(&sum->graph, &more, err);

    tw_graph_free(&more);
    return ok;
}

/* Only a range needs all the traces on one axis. */
static bool collect(struct summed_graph *sum, struct tw_engine *engine, const tw_words *paths,
                    struct tw_error *err)
{
    if (sum->request.range.start_ns == TW_TIME_MIN && sum->request.range.end_ns == TW_TIME_MAX)
        return tw_offline_open_in_turn(engine, paths, add_experiment, sum, err);
    struct tw_experiment *experiment = tw_offline_open_all(engine, paths, err);
    bool ok = experiment && add_experiment(sum, experiment, err);

    tw_experiment_release(experiment);
    return ok;
}

static bool show(const struct tw_invocation *invocation, struct tw_engine *engine,
                 const struct tw_graph_request *request, struct tw_error *err)
{
    const struct settings *options = invocation->settings;
    struct summed_graph sum = { *request };
    bool ok = collect(&sum, engine, &invocation->operands, err);

    tw_print_graph_warnings(&sum.graph);
    ok = ok && tw_print_graph(&sum.graph, options->form, err);
    tw_graph_free(&sum.graph);
    return ok;
}

static bool add_runs(struct tw_runs *runs, struct tw_engine *engine, const tw_words *paths,
                     enum tw_graph_side side, struct tw_error *err)
{
    bool ok = true;

    for (size_t i = 0; ok && i < paths->count; i++) {
        struct tw_error cause;
        struct tw_experiment *experiment =
            tw_offline_open_all(engine, &(tw_words){ &paths->items[i], 1, 1 }, &cause);

        ok = experiment ? tw_runs_add(runs, paths->items[i], side, experiment, err)
                        : tw_runs_fail(runs, paths->items[i], &cause, err);
        tw_experiment_release(experiment);
    }
    return ok;
}

/* Returns the exit status. `err` is set unless that is success or TW_EXIT_SLOWER. */
static int judge(const struct settings *options, struct tw_runs *runs,
                 struct tw_judgement *judgement, struct tw_error *err)
{
    if (tw_threshold_lacks_unit(&options->threshold, runs)) {
        tw_error_set(err, TW_ERR_INVALID, "--fail-above: a time needs a unit, as in 5ms");
        return TW_EXIT_USAGE;
    }
    bool ok = tw_judge(judgement, runs, &options->selection, &options->threshold, err);

    tw_print_graph_warnings(&runs->paths);
    if (!ok ||
        !tw_print_comparison(&judgement->comparison, judgement->verdicts, options->form, err) ||
        (fflush(stdout) != 0 && !tw_fail_errno(err, TW_ERR_IO, "cannot write the output")))
        return EXIT_FAILURE;
    if (judgement->verdicts)
        tw_print_verdicts(judgement);
    return tw_outcome_of(judgement, runs, &options->threshold) == TW_OUTCOME_SLOWER ? TW_EXIT_SLOWER
                                                                                    : EXIT_SUCCESS;
}

static int compare(const struct tw_invocation *invocation, struct tw_engine *engine,
                   const struct tw_graph_request *request, struct tw_error *err)
{
    const struct settings *options = invocation->settings;
    /* Folded stacks are added up by their readers, and spans overlap calls. */
    struct tw_runs runs = { .request = *request,
                            .with_async_spans =
                                !options->form.folded || options->threshold.is_set };
    struct tw_judgement judgement = { 0 };
    int status = add_runs(&runs, engine, &invocation->operands, TW_SIDE_CURRENT, err) &&
                         add_runs(&runs, engine, &options->baselines, TW_SIDE_BASELINE, err)
                     ? judge(options, &runs, &judgement, err)
                     : EXIT_FAILURE;

    if (tw_outcome_of(&judgement, &runs, &options->threshold) == TW_OUTCOME_UNFIT)
        status = TW_EXIT_UNUSABLE;
    tw_judgement_free(&judgement);
    tw_runs_free(&runs);
    return status;
}

static int run(const struct tw_invocation *invocation, struct tw_error *err)
{
    const struct settings *options = invocation->settings;
    struct tw_engine_options settings = invocation->engine;
    struct tw_graph_request request = options->graph;

    settings.defer_derived = false;
    struct tw_engine *engine =
        check_options(options, err) ? tw_engine_create(&settings, err) : NULL;

    if (!engine)
        return EXIT_FAILURE;
    json_t *tids = options->tids.count ? json_array() : NULL;

    for (size_t i = 0; i < options->tids.count; i++)
        json_array_append_new(tids, json_string_nocheck(options->tids.items[i]));
    request.tids = tids;
    int status = options->baselines.count ? compare(invocation, engine, &request, err)
                 : show(invocation, engine, &request, err) ? EXIT_SUCCESS
                                                           : EXIT_FAILURE;

    json_decref(tids);
    tw_engine_destroy(engine);
    return status;
}

static bool set_grouping(void *settings, const char *value, struct tw_error *err)
{
    return tw_grouping_parse(value, &((struct settings *)settings)->graph.grouping) ||
           tw_fail(err, TW_ERR_INVALID, "'%.100s' is not all, process or thread", value);
}

static bool add_split_rule(void *settings, const char *value, struct tw_error *err)
{
    return tw_split_rules_add(&((struct settings *)settings)->graph.split_by, tw_str_of(value)) ||
           tw_fail(err, TW_ERR_INVALID, "give FIELD or NAME=FIELD, at most %d times",
                   TW_MAX_SPLIT_RULES);
}

static bool set_threshold(void *settings, const char *value, struct tw_error *err)
{
    return tw_threshold_parse(&((struct settings *)settings)->threshold, value, err);
}

#define AT(member) offsetof(struct settings, member)

static const struct tw_option options[] = {
    { "--baseline", "TRACE", "a run to compare with; may be repeated, and each TRACE is then a run",
      TW_OPTION_WORDS, AT(baselines) },
    { "--fail-above", "GROWTH", "exit with 3 if a path grew by more, such as 10% or 5ms; give both",
      TW_OPTION_CUSTOM, .set = set_threshold },
    { "--only", "REGEX", "compare only the paths that match; may be repeated", TW_OPTION_WORDS,
      AT(selection.only) },
    { "--ignore", "REGEX", "compare without the paths that match; may be repeated", TW_OPTION_WORDS,
      AT(selection.ignored) },
    { "--measure", "NAME", "what to weigh by, such as calls or cycles", TW_OPTION_TEXT,
      AT(graph.measure) },
    { "--folded", NULL, "print folded stacks, not a table", TW_OPTION_SWITCH, AT(form.folded) },
    { "--pprof", NULL, "write a gzipped pprof profile, not a table", TW_OPTION_SWITCH,
      AT(form.pprof) },
    TW_REPORT_OPTIONS(AT(form.report)),
    { "--group-by", "LEVEL", "all (default), process or thread", TW_OPTION_CUSTOM,
      .set = set_grouping },
    { "--split-by", "[NAME=]FIELD", "add a field's value to the names of calls; may be repeated",
      TW_OPTION_CUSTOM, .set = add_split_rule },
    { "--merge-numbered", NULL, "count names that differ only in a number as one", TW_OPTION_SWITCH,
      AT(graph.merges_numbered) },
    { "--inverted", NULL, "start from the functions that time was spent in", TW_OPTION_SWITCH,
      AT(graph.inverted) },
    { "--tid", "TID", "only this thread; may be repeated", TW_OPTION_WORDS, AT(tids) },
    { "--range", "START:END", "clip calls to these times, in nanoseconds", TW_OPTION_RANGE,
      AT(graph.range) },
    { "--max-nodes", "N", "only the N heaviest paths, or the N worst changes", TW_OPTION_NUMBER,
      AT(form.max_nodes), 1, INT64_MAX },
    { NULL },
};

static const struct settings defaults = { .graph.range = { TW_TIME_MIN, TW_TIME_MAX },
                                          .form.max_nodes = INT64_MAX };

const struct tw_command tw_callgraph_command = {
    .name = "callgraph",
    .operands = "TRACE...",
    .summary = "print a call graph, or compare runs with those of a baseline",
    .least_operands = 1,
    .most_operands = SIZE_MAX,
    .options = options,
    .default_settings = &defaults,
    .settings_bytes = sizeof defaults,
    .run_for_status = run,
};
