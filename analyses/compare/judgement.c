#include "analyses/compare/judgement.h"

bool tw_threshold_lacks_unit(const struct tw_threshold *threshold, const struct tw_runs *runs)
{
    return threshold->units == 1u << TW_UNIT_COUNT && runs->paths.measure.unit == TW_UNIT_NS;
}

bool tw_judge(struct tw_judgement *judgement, struct tw_runs *runs,
              const struct tw_selection *selection, const struct tw_threshold *threshold,
              struct tw_error *err)
{
    const tw_graph_nodes *chosen = &judgement->comparison.worst_first;

    if (!tw_compare(&judgement->comparison, runs, selection, err))
        return false;
    if (!threshold->is_set)
        return true;
    judgement->verdicts = tw_find_regressions(&judgement->comparison, threshold, err);
    for (size_t i = 0; judgement->verdicts && i < chosen->count; i++)
        judgement->counts[judgement->verdicts[chosen->items[i]]]++;
    return judgement->verdicts;
}

void tw_judgement_free(struct tw_judgement *judgement)
{
    free(judgement->verdicts);
    tw_comparison_free(&judgement->comparison);
}

enum tw_outcome tw_outcome_of(const struct tw_judgement *judgement, const struct tw_runs *runs,
                              const struct tw_threshold *threshold)
{
    if (threshold->is_set && runs->is_unfit)
        return TW_OUTCOME_UNFIT;
    if (!judgement->verdicts)
        return TW_OUTCOME_NONE;
    return judgement->counts[TW_VERDICT_SLOWER] ? TW_OUTCOME_SLOWER : TW_OUTCOME_PASS;
}
