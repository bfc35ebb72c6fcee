#include "analyses/compare/runs.h"

#include "analyses/compare/async_spans.h"
#include "analyses/compare/damage.h"
#include "analyses/compare/rank_test.h"

enum { LEAST_PATHS_AT_GRANULARITY = 10 };

void tw_runs_free(struct tw_runs *runs)
{
    for (size_t i = 0; i < runs->runs.count; i++)
        tw_buffer_free(&runs->runs.items[i].figures);
    free(runs->runs.items);
    free(runs->presence.items);
    tw_graph_free(&runs->paths);
    tw_names_free(&runs->thread_names);
}

bool tw_runs_refuse(struct tw_runs *runs, const char *name, const char *cause, struct tw_error *err)
{
    runs->is_unfit = true;
    return tw_fail(err, TW_ERR_INVALID, "cannot judge '%.180s': %.300s", name, cause);
}

bool tw_runs_fail(struct tw_runs *runs, const char *name, const struct tw_error *cause,
                  struct tw_error *err)
{
    if (cause->code == TW_ERR_UNREADABLE || cause->code == TW_ERR_UNSUPPORTED)
        return tw_runs_refuse(runs, name, cause->message, err);
    *err = *cause;
    return false;
}

static void encode(struct tw_buffer *figures, uint32_t path, const struct tw_graph_times *times)
{
    const int64_t numbers[] = { path,
                                times->calls,
                                times->total_ns,
                                times->self_ns,
                                times->unfinished_calls,
                                times->unfinished_ns,
                                times->unfinished_self_ns };

    for (size_t i = 0; i < TW_ARRAY_LEN(numbers); i++)
        tw_buffer_add_varint(figures, (uint64_t)numbers[i]);
}

bool tw_run_next(struct tw_decoder *figures, uint32_t *path, struct tw_graph_times *times)
{
    int64_t *const numbers[] = { &times->calls,         &times->total_ns,
                                 &times->self_ns,       &times->unfinished_calls,
                                 &times->unfinished_ns, &times->unfinished_self_ns };

    if (figures->at == figures->end)
        return false;
    *path = (uint32_t)tw_decode_varint(figures);
    for (size_t i = 0; i < TW_ARRAY_LEN(numbers); i++)
        *numbers[i] = (int64_t)tw_decode_varint(figures);
    return true;
}

static bool keep_figures(struct tw_runs *runs, struct tw_run *run, const struct tw_graph *graph,
                         struct tw_error *err)
{
    uint64_t bit = UINT64_C(1) << runs->counts[run->side] % 64;
    uint32_t *paths = tw_alloc(graph->nodes.count, sizeof *paths, err); /* By node. */
    struct tw_name_map names = { 0 };
    bool ok =
        paths &&
        ((tw_name_map_bind(&names, &graph->names, &runs->paths.names) &&
          tw_array_extend(&runs->presence, runs->paths.nodes.count + graph->nodes.count + 1)) ||
         tw_fail_memory(err));

    if (ok)
        runs->presence.items[0].runs[run->side] |= bit;
    for (size_t i = 1; ok && i < graph->nodes.count; i++) {
        const struct tw_graph_node *node = &graph->nodes.items[i];

        paths[i] = tw_graph_child(&runs->paths, paths[node->parent],
                                  tw_name_map_get(&names, node->name), err);
        ok = paths[i];
        if (!ok)
            break;
        runs->paths.nodes.items[paths[i]].is_group |= node->is_group;
        runs->presence.items[paths[i]].runs[run->side] |= bit;
        encode(&run->figures, paths[i], &node->side[TW_SIDE_CURRENT]);
    }
    for (tw_name line = 1; line < tw_names_limit(&graph->warnings); line++)
        tw_names_intern(&runs->paths.warnings, tw_names_text(&graph->warnings, line));
    tw_name_map_free(&names);
    free(paths);
    return ok && tw_names_check(&runs->paths.names, err) && tw_buffer_check(&run->figures, err);
}

bool tw_take_measure(struct tw_graph *graph, const struct tw_graph *from, struct tw_error *err)
{
    graph->measure = from->measure;
    graph->measure.name =
        tw_names_intern(&graph->measure_names, tw_graph_measure_name(from, from->measure));
    return tw_names_check(&graph->measure_names, err);
}

/* Unless a measure was asked for, a run with calls is compared by them. Otherwise a new run that
 * lost its calls would be judged by whatever samples it has left. */
static bool check_measure(struct tw_runs *runs, const struct tw_run *run,
                          const struct tw_graph *graph, struct tw_error *err)
{
    struct tw_graph_measure own = graph->measure;
    struct tw_error cause;

    if (graph->measures.count &&
        (graph->lacks_measure || (!runs->request.measure && !graph->measures.items[0].is_sampled)))
        own = graph->measures.items[0];
    if (!graph->lacks_measure && own.unit == runs->paths.measure.unit &&
        tw_str_equal(tw_graph_measure_name(graph, own), tw_runs_measure(runs)))
        return true;
    tw_error_set(
        &cause, TW_ERR_INVALID, "its measure is %.60s (%s), and that of '%.120s' is %.60s (%s)",
        tw_graph_measure_name(graph, own).data, tw_unit_name(own.unit), runs->runs.items[0].name,
        tw_runs_measure(runs).data, tw_unit_name(runs->paths.measure.unit));
    return tw_runs_refuse(runs, run->name, cause.message, err);
}

/* A tracer that leaves out short calls, as clang's does, shows in many paths whose shortest call is
 * just over the limit. */
static int64_t find_granularity(const struct tw_graph *graph)
{
    int64_t least_ns = INT64_MAX;
    size_t near_count = 0;

    for (size_t i = 1; i < graph->nodes.count; i++) {
        if (graph->nodes.items[i].side[TW_SIDE_CURRENT].calls)
            least_ns = TW_MIN(least_ns, graph->nodes.items[i].min_ns);
    }
    for (size_t i = 1; i < graph->nodes.count; i++) {
        int64_t min_ns = graph->nodes.items[i].min_ns;

        near_count += min_ns > least_ns && min_ns - least_ns <= least_ns / 4;
    }
    return near_count >= LEAST_PATHS_AT_GRANULARITY && !graph->measure.is_sampled ? least_ns : 0;
}

static bool collect(struct tw_runs *runs, const struct tw_run *run,
                    struct tw_experiment *experiment, struct tw_graph *graph, struct tw_error *err)
{
    struct tw_graph_request request = runs->request;
    bool is_first = runs->runs.count == 1;

    request.by_name = true;
    request.splits_all_spans = runs->with_async_spans;
    request.thread_names = request.tids ? &runs->thread_names : NULL;
    if (!is_first) {
        request.tids = NULL;
        request.measure = tw_runs_measure(runs).data;
    }
    if (run->side == TW_SIDE_BASELINE)
        request.range = TW_ALL_TIME;
    if (!tw_graph_collect(graph, experiment, NULL, &request, err) && !graph->lacks_measure)
        return false;
    if (graph->lacks_measure && is_first)
        return tw_runs_refuse(runs, run->name, err->message, err);
    if (is_first ? !tw_take_measure(&runs->paths, graph, err)
                 : !check_measure(runs, run, graph, err))
        return false;
    if (run->side == TW_SIDE_BASELINE && !runs->granularity_ns)
        runs->granularity_ns = find_granularity(graph);
    return !runs->with_async_spans || (request.split_by.count && !request.script) ||
           runs->request.tids || graph->measure.is_sampled ||
           tw_graph_add_async_spans(graph, experiment, request.range, err);
}

bool tw_runs_add(struct tw_runs *runs, const char *name, enum tw_graph_side side,
                 struct tw_experiment *experiment, struct tw_error *err)
{
    if (runs->runs.count == TW_MAX_RUNS)
        return tw_fail(err, TW_ERR_LIMIT, "a comparison takes at most %d runs", TW_MAX_RUNS);
    if (!tw_array_push(&runs->runs, (struct tw_run){ name, side }))
        return tw_fail_memory(err);
    struct tw_run *run = tw_array_last(&runs->runs);
    struct tw_graph graph = { 0 };
    bool ok = tw_find_damage(experiment, &run->damage, err) &&
              collect(runs, run, experiment, &graph, err) && keep_figures(runs, run, &graph, err);

    runs->counts[side]++;
    tw_graph_free(&graph);
    return ok;
}
