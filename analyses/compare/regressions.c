/* Among thousands of paths, some rank their runs perfectly by chance, and dividing the level by the
 * number of paths would let nothing fail: five runs a side give no p below 1/252. So the paths are
 * tested together, by Westfall and Young's maxT. The runs are dealt to the sides in every way, and
 * each deal gets the score of its worst path. A path is slower if few deals reach its score. Paths
 * that vary together, as callers and callees do, then cost no more than one. */
#include "analyses/compare/regressions.h"

#include "analyses/compare/fitness.h"
#include "analyses/compare/moved.h"
#include "analyses/compare/rank_test.h"
#include "analyses/compare/scatter.h"

#define LEVEL 0.05

/* Of a path in one deal: zeros unless its medians pass the threshold. Growth breaks the ties. */
struct score {
    size_t rank_sum;
    int64_t growth;
};

struct judge {
    const struct tw_comparison *comparison;
    const struct tw_threshold *threshold;
    size_t new_count, run_count;
    struct tw_threshold noise; /* With too few runs to rank: what chance explains. */
    enum tw_verdict *verdicts;
};

const char *tw_verdict_name(enum tw_verdict verdict)
{
    static const char *const names[] = { "within", "moved", "noise", "slower" };

    return names[verdict];
}

static bool passes(const struct judge *judge, int64_t now, int64_t before)
{
    return tw_threshold_is_passed(judge->threshold, judge->comparison->graph.measure.unit,
                                  now - before, before);
}

static bool reaches(struct score score, struct score other)
{
    return score.rank_sum != other.rank_sum ? score.rank_sum > other.rank_sum
                                            : score.growth >= other.growth;
}

static struct score score_deal(const struct judge *judge, const struct tw_ranking *ranking,
                               const bool *is_new)
{
    int64_t values[TW_MAX_RUNS]; /* Each side's in rising order, the new runs first. */
    size_t ends[2] = { judge->new_count, 0 };
    size_t rank_sum = 0;

    for (size_t i = 0; i < ranking->count; i++) {
        values[ends[is_new[ranking->runs[i]]]++] = ranking->values[i];
        rank_sum += is_new[ranking->runs[i]] ? ranking->ranks[i] : 0;
    }
    int64_t now = tw_median_of_sorted(values, judge->new_count);
    int64_t before =
        tw_median_of_sorted(values + judge->new_count, judge->run_count - judge->new_count);

    return passes(judge, now, before) ? (struct score){ rank_sum, now - before }
                                      : (struct score){ 0 };
}

/* Raises each deal's score to that of this path. A path that really got faster is left out: with
 * the sides swapped it would outscore, and so hide, one that really got slower. */
static bool score_path(const struct judge *judge, uint32_t node, const bool *deals,
                       size_t deal_count, struct score *worst, struct tw_error *err)
{
    const struct tw_graph_times *sides = judge->comparison->graph.nodes.items[node].side;
    struct tw_ranking ranking;
    double p_faster = 1;

    tw_rank(&ranking, tw_comparison_totals(judge->comparison, node), judge->run_count);
    if (!passes(judge, ranking.values[judge->run_count - 1], ranking.values[0]))
        return true;
    if (passes(judge, sides[TW_SIDE_BASELINE].total_ns, sides[TW_SIDE_CURRENT].total_ns) &&
        !tw_rank_test(&ranking, judge->new_count, true, &p_faster, err))
        return false;
    for (size_t deal = 0; p_faster > LEVEL && deal < deal_count; deal++) {
        struct score score = score_deal(judge, &ranking, &deals[deal * judge->run_count]);

        if (reaches(score, worst[deal]))
            worst[deal] = score;
    }
    return true;
}

static bool stands_out(const struct judge *judge, uint32_t node, const bool *deals,
                       size_t deal_count, const struct score *worst)
{
    struct tw_ranking ranking;
    size_t reached = 0;

    tw_rank(&ranking, tw_comparison_totals(judge->comparison, node), judge->run_count);
    struct score own = score_deal(judge, &ranking, deals);

    for (size_t deal = 0; deal < deal_count; deal++)
        reached += reaches(worst[deal], own);
    return (double)reached / (double)deal_count <= LEVEL;
}

static bool judge_by_ranks(struct judge *judge, struct tw_error *err)
{
    const tw_graph_nodes *chosen = &judge->comparison->worst_first;
    size_t deal_count = 0;
    bool *deals = tw_permute_runs(judge->new_count, judge->run_count, &deal_count, err);
    struct score *worst = deals ? tw_alloc(deal_count, sizeof *worst, err) : NULL;
    bool ok = worst;

    for (size_t i = 0; ok && i < chosen->count; i++)
        ok = score_path(judge, chosen->items[i], deals, deal_count, worst, err);
    for (size_t i = 0; ok && i < chosen->count; i++) {
        uint32_t node = chosen->items[i];

        if (judge->verdicts[node] == TW_VERDICT_SLOWER &&
            !stands_out(judge, node, deals, deal_count, worst))
            judge->verdicts[node] = TW_VERDICT_NOISE;
    }
    free(deals);
    free(worst);
    return ok;
}

static bool extremes_pass(const struct judge *judge, uint32_t node, int64_t moved)
{
    const int64_t *totals = tw_comparison_totals(judge->comparison, node);
    int64_t fastest_new = INT64_MAX;
    int64_t slowest_old = 0;

    for (size_t run = 0; run < judge->run_count; run++) {
        if (run < judge->new_count)
            fastest_new = TW_MIN(fastest_new, totals[run]);
        else
            slowest_old = TW_MAX(slowest_old, totals[run]);
    }
    int64_t now = TW_MAX(fastest_new - moved, 0);

    return passes(judge, now, slowest_old) &&
           tw_threshold_is_passed(&judge->noise, judge->comparison->graph.measure.unit,
                                  now - slowest_old, slowest_old);
}

/* Short calls scatter far more than the rest. If the threshold has no floor for them, noisy runs
 * get one: a hundredth of the chosen paths' time. */
static bool find_noise(struct judge *judge, struct tw_error *err)
{
    const struct tw_graph *graph = &judge->comparison->graph;
    const tw_graph_nodes *chosen = &judge->comparison->worst_first;
    int64_t whole = 0;

    if (!tw_find_scatter(graph, &judge->noise.percent, err))
        return false;
    for (size_t i = 0; i < chosen->count; i++)
        whole = tw_add_saturating(
            whole, graph->nodes.items[chosen->items[i]].side[TW_SIDE_BASELINE].self_ns);
    if (judge->noise.percent > 0 && !judge->threshold->units)
        judge->noise.growth[graph->measure.unit] = whole / 100;
    return true;
}

/* The verdict, but for the rank test. */
static enum tw_verdict judge_growth(const struct judge *judge, uint32_t node, int64_t moved)
{
    const struct tw_graph_times *sides = judge->comparison->graph.nodes.items[node].side;
    int64_t now = sides[TW_SIDE_CURRENT].total_ns;
    int64_t before = sides[TW_SIDE_BASELINE].total_ns;

    if (!passes(judge, now, before))
        return TW_VERDICT_WITHIN;
    if (!passes(judge, TW_MAX(now - moved, 0), before))
        return TW_VERDICT_MOVED;
    return tw_comparison_is_ranked(judge->comparison) || extremes_pass(judge, node, moved)
               ? TW_VERDICT_SLOWER
               : TW_VERDICT_NOISE;
}

static bool check_unit(struct tw_runs *runs, const struct tw_threshold *threshold,
                       struct tw_error *err)
{
    static const char *const examples[] = {
        [TW_UNIT_NS] = "5ms", [TW_UNIT_COUNT] = "2500", [TW_UNIT_BYTES] = "4MiB"
    };
    enum tw_unit unit = runs->paths.measure.unit;
    struct tw_error cause;

    if (!threshold->units || tw_threshold_has(threshold, unit))
        return true;
    tw_error_set(
        &cause, TW_ERR_INVALID,
        "its measure is %.100s (%s), and the limit is in another unit; give one such as %s",
        tw_runs_measure(runs).data, tw_unit_name(unit), examples[unit]);
    return tw_runs_refuse(runs, runs->runs.items[0].name, cause.message, err);
}

enum tw_verdict *tw_find_regressions(const struct tw_comparison *comparison,
                                     const struct tw_threshold *threshold, struct tw_error *err)
{
    struct tw_runs *runs = comparison->runs;
    struct judge judge = { comparison, threshold, runs->counts[TW_SIDE_CURRENT], runs->runs.count };

    if (!tw_check_fitness(comparison, err) || !check_unit(runs, threshold, err) ||
        !find_noise(&judge, err))
        return NULL;
    double *moved = tw_find_moved(&comparison->graph, runs->granularity_ns, err);
    bool any_slower = false;

    judge.verdicts =
        moved ? tw_alloc(comparison->graph.nodes.count, sizeof *judge.verdicts, err) : NULL;
    for (size_t i = 0; judge.verdicts && i < comparison->worst_first.count; i++) {
        uint32_t node = comparison->worst_first.items[i];

        judge.verdicts[node] =
            judge_growth(&judge, node, (int64_t)TW_MIN(moved[node] + 0.5, 0x1p62));
        any_slower |= judge.verdicts[node] == TW_VERDICT_SLOWER;
    }
    free(moved);
    if (any_slower && tw_comparison_is_ranked(comparison) && !judge_by_ranks(&judge, err)) {
        free(judge.verdicts);
        return NULL;
    }
    return judge.verdicts;
}
