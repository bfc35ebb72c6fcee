#include "analyses/compare/comparison.h"

#include "analyses/compare/rank_test.h"

enum { MAX_FIGURES = 1 << 26 }; /* Paths times runs. */

void tw_comparison_free(struct tw_comparison *comparison)
{
    tw_graph_free(&comparison->graph);
    free(comparison->is_chosen);
    free(comparison->worst_first.items);
    free(comparison->totals);
    free(comparison->targets);
}

static bool match(struct tw_comparison *comparison, const struct tw_selection *selection,
                  struct tw_error *err)
{
    struct tw_runs *runs = comparison->runs;
    size_t count = runs->paths.nodes.count;
    enum tw_path_choice *choices = tw_alloc(count, sizeof *choices, err);
    struct tw_presence *presence = tw_alloc(count, sizeof *presence, err);

    comparison->targets = tw_alloc(count, sizeof *comparison->targets, err);
    comparison->is_chosen = tw_alloc(count + 1, sizeof *comparison->is_chosen, err);
    bool ok = choices && presence && comparison->targets && comparison->is_chosen;

    if (ok && !tw_select_paths(selection, &runs->paths, choices, err)) {
        runs->is_unfit = err->code == TW_ERR_NOT_FOUND;
        ok = false;
    }
    for (size_t path = 0; ok && path < count; path++) {
        if (choices[path] != TW_PATH_IGNORED)
            presence[path] = runs->presence.items[path];
    }
    ok = ok && tw_match_paths(&runs->paths, presence, &comparison->graph, comparison->targets, err);
    for (size_t path = 1; ok && path < count; path++)
        comparison->is_chosen[comparison->targets[path]] |= choices[path] == TW_PATH_CHOSEN;
    free(choices);
    free(presence);
    return ok && (tw_array_extend(&comparison->graph.nodes, 1) || tw_fail_memory(err));
}

/* An ignored path's time is taken from its callers, or they would grow in its place. */
static void subtract_ignored(const struct tw_comparison *comparison, uint32_t path,
                             int64_t total_ns, struct tw_graph_times *times)
{
    for (uint32_t node = comparison->targets[comparison->runs->paths.nodes.items[path].parent];
         node; node = comparison->graph.nodes.items[node].parent) {
        times[node].total_ns = TW_MAX(times[node].total_ns - total_ns, 0);
        times[node].self_ns = TW_MIN(times[node].self_ns, times[node].total_ns);
    }
}

void tw_comparison_read_run(const struct tw_comparison *comparison, size_t run,
                            struct tw_graph_times *times)
{
    struct tw_decoder figures = tw_buffer_decoder(&comparison->runs->runs.items[run].figures);
    struct tw_graph_times own;

    memset(times, 0, comparison->graph.nodes.count * sizeof *times);
    for (uint32_t path; tw_run_next(&figures, &path, &own);) {
        if (comparison->targets[path])
            tw_graph_times_add(&times[comparison->targets[path]], &own);
        else
            subtract_ignored(comparison, path, own.total_ns, times);
    }
}

static int64_t *figure_at(struct tw_graph_times *times, size_t offset)
{
    return (int64_t *)((char *)times + offset);
}

/* Leaves that figure of every run in `totals`. */
static void take_medians(struct tw_comparison *comparison, size_t offset,
                         struct tw_graph_times *times)
{
    const struct tw_runs *runs = comparison->runs;
    int64_t values[TW_MAX_RUNS];

    for (size_t run = 0; run < runs->runs.count; run++) {
        tw_comparison_read_run(comparison, run, times);
        for (size_t node = 1; node < comparison->graph.nodes.count; node++)
            comparison->totals[node * runs->runs.count + run] = *figure_at(&times[node], offset);
    }
    for (uint32_t node = 1; node < comparison->graph.nodes.count; node++) {
        struct tw_graph_times *sides = comparison->graph.nodes.items[node].side;

        memcpy(values, tw_comparison_totals(comparison, node), runs->runs.count * sizeof *values);
        *figure_at(&sides[TW_SIDE_CURRENT], offset) =
            tw_median(values, runs->counts[TW_SIDE_CURRENT]);
        *figure_at(&sides[TW_SIDE_BASELINE], offset) =
            tw_median(values + runs->counts[TW_SIDE_CURRENT], runs->counts[TW_SIDE_BASELINE]);
    }
}

static bool summarise(struct tw_comparison *comparison, struct tw_error *err)
{
    static const size_t figures[] = {
        offsetof(struct tw_graph_times, calls),
        offsetof(struct tw_graph_times, self_ns),
        offsetof(struct tw_graph_times, unfinished_calls),
        offsetof(struct tw_graph_times, unfinished_ns),
        offsetof(struct tw_graph_times, unfinished_self_ns),
        offsetof(struct tw_graph_times, total_ns), /* Last, so that it is the one that stays. */
    };
    size_t count = comparison->graph.nodes.count;

    if (count * comparison->runs->runs.count > MAX_FIGURES)
        return tw_fail(err, TW_ERR_LIMIT,
                       "%zu paths in %zu runs are too many; ignore some paths, or give fewer runs",
                       count - 1, comparison->runs->runs.count);
    struct tw_graph_times *times = tw_alloc(count, sizeof *times, err);

    comparison->totals = tw_alloc(count * comparison->runs->runs.count, sizeof(int64_t), err);
    bool ok = times && comparison->totals;

    for (size_t i = 0; ok && i < TW_ARRAY_LEN(figures); i++)
        take_medians(comparison, figures[i], times);
    free(times);
    return ok;
}

static int worst_first(const void *left, const void *right, void *context)
{
    const struct tw_graph_node *nodes = context;
    const struct tw_graph_node *a = &nodes[*(const uint32_t *)left];
    const struct tw_graph_node *b = &nodes[*(const uint32_t *)right];
    int order = TW_COMPARE(tw_self_change(b), tw_self_change(a));

    if (!order)
        order = TW_COMPARE(tw_total_change(b), tw_total_change(a));
    return order ? order : TW_COMPARE(a, b);
}

bool tw_compare(struct tw_comparison *comparison, struct tw_runs *runs,
                const struct tw_selection *selection, struct tw_error *err)
{
    tw_graph_nodes *order = &comparison->worst_first;

    *comparison = (struct tw_comparison){ .runs = runs };
    if (!tw_take_measure(&comparison->graph, &runs->paths, err) ||
        !match(comparison, selection, err) || !summarise(comparison, err))
        return false;
    for (uint32_t node = 1; node < comparison->graph.nodes.count; node++) {
        if (comparison->is_chosen[node] && !tw_array_push(order, node))
            return tw_fail_memory(err);
    }
    if (order->count)
        qsort_r(order->items, order->count, sizeof *order->items, worst_first,
                comparison->graph.nodes.items);
    return true;
}

bool tw_comparison_test(const struct tw_comparison *comparison, uint32_t node, bool lower,
                        double *p, struct tw_error *err)
{
    struct tw_ranking ranking;

    tw_rank(&ranking, tw_comparison_totals(comparison, node), comparison->runs->runs.count);
    return tw_rank_test(&ranking, comparison->runs->counts[TW_SIDE_CURRENT], lower, p, err);
}
