#include "analyses/compare/analysis.h"

#include "analyses/callgraph/folded.h"
#include "analyses/callgraph/query.h"
#include "analyses/compare/judgement.h"
#include "analyses/compare/rank_test.h"
#include "analyses/workspace/workspace.h"

struct request {
    tw_words names[TW_SIDE_COUNT]; /* Of experiments, besides the one that is asked. */
    struct tw_selection selection;
    struct tw_threshold threshold;
    int64_t max_nodes;
};

/* Appends a string, or a list of them. */
static bool read_words(const json_t *params, const char *key, tw_words *words, struct tw_error *err)
{
    const json_t *given = tw_param(params, key);
    size_t count = json_is_array(given) ? json_array_size(given) : given != NULL;

    if (count > TW_MAX_RUNS)
        return tw_param_reject(key, "a list of at most 1000", err);
    for (size_t i = 0; i < count; i++) {
        const char *word =
            json_string_value(json_is_array(given) ? json_array_get(given, i) : given);

        if (!word)
            return tw_param_reject(key, "a list of strings", err);
        if (!tw_array_push(words, word))
            return tw_fail_memory(err);
    }
    return true;
}

static bool read_request(const json_t *params, struct request *request, struct tw_error *err)
{
    tw_words limits = { 0 };
    bool ok = read_words(params, "runs", &request->names[TW_SIDE_CURRENT], err) &&
              read_words(params, "baseline", &request->names[TW_SIDE_BASELINE], err) &&
              read_words(params, "baselines", &request->names[TW_SIDE_BASELINE], err) &&
              read_words(params, "only", &request->selection.only, err) &&
              read_words(params, "ignore", &request->selection.ignored, err) &&
              read_words(params, "fail_above", &limits, err);

    for (size_t i = 0; ok && i < limits.count; i++)
        ok = tw_threshold_parse(&request->threshold, limits.items[i], err);
    free(limits.items);
    return ok && tw_selection_check(&request->selection, err) &&
           (request->names[TW_SIDE_BASELINE].count ||
            tw_param_reject("baselines", "a list of one experiment or more", err));
}

static bool add_run(struct tw_runs *runs, const char *name, enum tw_graph_side side,
                    struct tw_experiment *experiment, struct tw_error *err)
{
    struct tw_error cause;

    if (!tw_experiment_check(experiment, &cause))
        return tw_runs_fail(runs, name, &cause, err);
    return tw_runs_add(runs, name, side, experiment, err);
}

/* Without `runs`, it only sees that they are indexed, so that no work is done twice. */
static bool add_named(const struct tw_question *question, const struct request *request,
                      enum tw_graph_side side, struct tw_runs *runs, struct tw_error *err)
{
    bool ok = true;

    for (size_t i = 0; ok && i < request->names[side].count; i++) {
        const char *name = request->names[side].items[i];
        struct tw_experiment *experiment =
            tw_workspace_get_baseline(question->workspace, name, err);

        ok = experiment && tw_go_on(&question->experiment->cancel, err) &&
             (runs ? add_run(runs, name, side, experiment, err)
                   : tw_experiment_settle(experiment, err));
        if (!experiment && err->code == TW_ERR_NOT_FOUND)
            tw_error_set(err, TW_ERR_NOT_FOUND, "No such experiment: %.200s", name);
        if (!ok)
            tw_workspace_repair(question->workspace, experiment, err);
        tw_experiment_release(experiment);
    }
    return ok;
}

static bool judge(const struct tw_question *question, const struct request *request,
                  struct tw_runs *runs, struct tw_judgement *judgement, struct tw_error *err)
{
    return add_named(question, request, TW_SIDE_CURRENT, NULL, err) &&
           add_named(question, request, TW_SIDE_BASELINE, NULL, err) &&
           add_run(runs, question->experiment->name, TW_SIDE_CURRENT, question->experiment, err) &&
           add_named(question, request, TW_SIDE_CURRENT, runs, err) &&
           add_named(question, request, TW_SIDE_BASELINE, runs, err) &&
           (!tw_threshold_lacks_unit(&request->threshold, runs) ||
            tw_param_reject("fail_above", "a time with its unit, as in 5ms", err)) &&
           tw_judge(judgement, runs, &request->selection, &request->threshold, err);
}

static bool write_change(const struct tw_judgement *judgement, uint32_t number,
                         struct tw_buffer *path, struct tw_json *json, struct tw_error *err)
{
    const struct tw_comparison *comparison = &judgement->comparison;
    const struct tw_graph_node *node = &comparison->graph.nodes.items[number];
    const struct tw_graph_times *now = &node->side[TW_SIDE_CURRENT];
    const struct tw_graph_times *before = &node->side[TW_SIDE_BASELINE];
    double p = 1;

    tw_graph_format_path(&comparison->graph, number, path);
    tw_json_begin_object(json, NULL);
    tw_json_int(json, "selfChange", tw_self_change(node));
    tw_json_int(json, "totalChange", tw_total_change(node));
    tw_json_int(json, "total", now->total_ns);
    tw_json_int(json, "baselineTotal", before->total_ns);
    tw_json_int(json, "self", now->self_ns);
    tw_json_int(json, "baselineSelf", before->self_ns);
    tw_json_int(json, "calls", now->calls);
    tw_json_int(json, "baselineCalls", before->calls);
    tw_json_int(json, "unfinished", now->unfinished_ns);
    tw_json_int(json, "baselineUnfinished", before->unfinished_ns);
    tw_json_str(json, "name", tw_graph_name(&comparison->graph, number));
    tw_json_str(json, "path", tw_buffer_str(path));
    if (tw_comparison_is_ranked(comparison)) {
        if (!tw_comparison_test(comparison, number, false, &p, err))
            return false;
        tw_json_real(json, "p", p);
    }
    if (judgement->verdicts)
        tw_json_text(json, "verdict", tw_verdict_name(judgement->verdicts[number]));
    tw_json_end_object(json);
    return tw_buffer_check(path, err);
}

static bool write_changes(const struct tw_question *question, const struct tw_judgement *judgement,
                          size_t most, struct tw_json *json, struct tw_error *err)
{
    const struct tw_graph *graph = &judgement->comparison.graph;
    const tw_graph_nodes *order = &judgement->comparison.worst_first;
    struct tw_buffer path = { 0 };
    bool ok = true;

    tw_json_str(json, "measure", tw_graph_measure_name(graph, graph->measure));
    tw_json_text(json, "unit", tw_unit_name(graph->measure.unit));
    if (judgement->verdicts) {
        tw_json_begin_object(json, "counts");
        for (enum tw_verdict each = 0; each <= TW_VERDICT_SLOWER; each++)
            tw_json_int(json, tw_verdict_name(each), (int64_t)judgement->counts[each]);
        tw_json_end_object(json);
    }
    tw_json_begin_array(json, "changes");
    for (size_t i = 0; ok && i < TW_MIN(order->count, most); i++)
        ok = tw_go_on(&question->experiment->cancel, err) &&
             write_change(judgement, order->items[i], &path, json, err);
    tw_json_end_array(json);
    tw_buffer_free(&path);
    return ok;
}

static bool answer(const struct tw_question *question, struct tw_json *json, struct tw_error *err)
{
    static const char *const outcomes[] = { NULL, "pass", "slower", "unfit" };
    struct request request = { .max_nodes = INT64_MAX };
    struct tw_runs runs = { .with_async_spans = true };
    struct tw_judgement judgement = { 0 };
    bool ok = tw_graph_request_read(question->params, &runs.request, &request.max_nodes, err) &&
              read_request(question->params, &request, err) &&
              judge(question, &request, &runs, &judgement, err);
    const enum tw_outcome outcome = tw_outcome_of(&judgement, &runs, &request.threshold);

    if (ok || outcome == TW_OUTCOME_UNFIT) {
        tw_json_begin_object(json, NULL);
        if (outcome)
            tw_json_text(json, "verdict", outcomes[outcome]);
        if (!ok) {
            tw_json_text(json, "reason", err->message);
            tw_json_raw(json, "changes", TW_STR("[]"));
        }
        ok = !ok || write_changes(question, &judgement, (size_t)request.max_nodes, json, err);
        tw_graph_write_warnings(&runs.paths, json);
        tw_json_end_object(json);
    }
    tw_judgement_free(&judgement);
    tw_runs_free(&runs);
    free(request.names[TW_SIDE_CURRENT].items);
    free(request.names[TW_SIDE_BASELINE].items);
    free(request.selection.only.items);
    free(request.selection.ignored.items);
    return ok;
}

static const struct tw_query_class query = { "compare", answer, "{\"changes\":[]}" };

const struct tw_analysis_class tw_compare_analysis = {
    .id = "compare",
    .queries = (const struct tw_query_class *const[]){ &query, NULL },
};
