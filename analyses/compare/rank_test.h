/* Rank statistics of one path's figures: a value for each new run, then one for each of the
 * baseline. */
#pragma once

#include <stdint.h>

#include "base/error.h"

enum { TW_MAX_RUNS = 1000 }; /* Of both sides together. */

struct tw_ranking {
    size_t count;
    int64_t values[TW_MAX_RUNS]; /* Rising. */
    uint16_t runs[TW_MAX_RUNS];  /* The run of each. */
    uint16_t ranks[TW_MAX_RUNS]; /* Twice the rank of each, so that a tie's mean rank is whole. */
};

void tw_rank(struct tw_ranking *ranking, const int64_t *values, size_t count);

/* Of one or more values, none of them negative. A half is rounded up. */
static inline int64_t tw_median_of_sorted(const int64_t *values, size_t count)
{
    return values[count / 2] - (values[count / 2] - values[(count - 1) / 2]) / 2;
}

int64_t tw_median(int64_t *values, size_t count); /* Sorts them. */

/* The one-sided Mann-Whitney test: how likely the first `new_count` runs would rank this high, or
 * with `lower` this low, if both sides were alike. It is exact, ties included, while the runs of
 * the smaller side times all runs are at most 1000, and a normal approximation past that. */
TW_NODISCARD bool tw_rank_test(const struct tw_ranking *ranking, size_t new_count, bool lower,
                               double *p, struct tw_error *err);

/* The ways to deal the runs to the two sides: all of them if they are few, and otherwise a sample
 * that is always the same. Returns `*count` rows that tell for each run whether it is new, the true
 * deal first. The caller frees them. */
bool *tw_permute_runs(size_t new_count, size_t run_count, size_t *count, struct tw_error *err);
