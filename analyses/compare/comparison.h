/* Runs side by side: their paths matched and chosen, with the median of each side's figures. A run
 * that lacks a path counts as zero there. Use from one thread at a time. */
#pragma once

#include "analyses/compare/runs.h"
#include "analyses/compare/selection.h"

/* With fewer runs on a side, a rank test can conclude little or nothing. */
enum { TW_LEAST_RUNS_TO_RANK = 3 };

struct tw_comparison {
    struct tw_runs *runs;
    struct tw_graph graph; /* The medians. It has a root, even if it has no paths. */
    bool *is_chosen;       /* By node. */
    /* The chosen nodes by the growth of their self time, which points at the cause rather than at
     * its callers; on a tie, by that of their total. */
    tw_graph_nodes worst_first;
    int64_t *totals;   /* By node, then by run. */
    uint32_t *targets; /* The node of each of the runs' paths, or 0 if it is ignored. */
};

/* `runs` needs a run on each side, and must outlive the comparison. Free that whatever the result.
 */
TW_NODISCARD bool tw_compare(struct tw_comparison *comparison, struct tw_runs *runs,
                             const struct tw_selection *selection, struct tw_error *err);
void tw_comparison_free(struct tw_comparison *comparison);

/* Fills `times`, by node, with the figures of one run. */
void tw_comparison_read_run(const struct tw_comparison *comparison, size_t run,
                            struct tw_graph_times *times);

static inline const int64_t *tw_comparison_totals(const struct tw_comparison *comparison,
                                                  uint32_t node)
{
    return &comparison->totals[node * comparison->runs->runs.count];
}

static inline bool tw_comparison_is_ranked(const struct tw_comparison *comparison)
{
    return comparison->runs->counts[TW_SIDE_CURRENT] >= TW_LEAST_RUNS_TO_RANK &&
           comparison->runs->counts[TW_SIDE_BASELINE] >= TW_LEAST_RUNS_TO_RANK;
}

/* The p-value of the node's total being higher in the new runs, or lower, for this node alone. */
TW_NODISCARD bool tw_comparison_test(const struct tw_comparison *comparison, uint32_t node,
                                     bool lower, double *p, struct tw_error *err);

static inline int64_t tw_self_change(const struct tw_graph_node *node)
{
    return node->side[TW_SIDE_CURRENT].self_ns - node->side[TW_SIDE_BASELINE].self_ns;
}

static inline int64_t tw_total_change(const struct tw_graph_node *node)
{
    return node->side[TW_SIDE_CURRENT].total_ns - node->side[TW_SIDE_BASELINE].total_ns;
}
