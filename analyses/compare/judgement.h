/* The whole answer to "did it get slower?": the ranked paths and, with a threshold, the verdict. */
#pragma once

#include "analyses/compare/regressions.h"

enum tw_outcome {
    TW_OUTCOME_NONE, /* There is no threshold, or the failure is not the runs' fault. */
    TW_OUTCOME_PASS,
    TW_OUTCOME_SLOWER,
    TW_OUTCOME_UNFIT, /* The runs cannot be judged. */
};

/* Zeroed, it can be freed. */
struct tw_judgement {
    struct tw_comparison comparison;
    enum tw_verdict *verdicts;            /* By node; NULL without a threshold. */
    size_t counts[TW_VERDICT_SLOWER + 1]; /* Of the chosen paths, by verdict. */
};

/* A bare number is a count, so against time it is a duration whose unit was forgotten. */
bool tw_threshold_lacks_unit(const struct tw_threshold *threshold, const struct tw_runs *runs);

/* `runs` needs a run on each side, and must outlive it. Free it whatever the result. */
TW_NODISCARD bool tw_judge(struct tw_judgement *judgement, struct tw_runs *runs,
                           const struct tw_selection *selection,
                           const struct tw_threshold *threshold, struct tw_error *err);
void tw_judgement_free(struct tw_judgement *judgement);

/* Also after adding a run, or judging, has failed. */
enum tw_outcome tw_outcome_of(const struct tw_judgement *judgement, const struct tw_runs *runs,
                              const struct tw_threshold *threshold);
