#include "analyses/compare/scatter.h"

#include "analyses/compare/rank_test.h"

enum { LEAST_PATHS = 20, DEVIATIONS = 3, MAX_PERCENT = 30, PARTS_PER_PERCENT = 1000 };

#define DEVIATIONS_PER_MAD 1.4826 /* Of a normal distribution. */

bool tw_find_scatter(const struct tw_graph *graph, double *percent, struct tw_error *err)
{
    int64_t *ratios = tw_alloc(graph->nodes.count, sizeof *ratios, err);
    size_t count = 0;

    if (!ratios)
        return false;
    for (size_t i = 1; i < graph->nodes.count; i++) {
        const struct tw_graph_times *now = &graph->nodes.items[i].side[TW_SIDE_CURRENT];
        const struct tw_graph_times *before = &graph->nodes.items[i].side[TW_SIDE_BASELINE];

        if (now->calls != before->calls || !now->calls || !before->total_ns)
            continue;
        double ratio = (double)now->total_ns / (double)before->total_ns;

        ratios[count++] = (int64_t)TW_MIN(100 * PARTS_PER_PERCENT * ratio, 0x1p62);
    }
    int64_t median = count >= LEAST_PATHS ? tw_median(ratios, count) : 0;

    for (size_t i = 0; i < count; i++)
        ratios[i] = llabs(ratios[i] - median);
    double spread = median ? 100 * (double)tw_median(ratios, count) / (double)median : 0;

    *percent = TW_MIN(DEVIATIONS * DEVIATIONS_PER_MAD * spread, MAX_PERCENT);
    free(ratios);
    return true;
}
