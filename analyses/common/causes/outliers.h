/* When a few of a kind are far slower than the rest. They are if the others are alike, and a wide
 * gap parts the two. A kind under which all sorts of work runs, such as a task runner, has a long
 * tail instead, and so has no outliers. */
#pragma once

#include "storage/segments/sums.h"

enum {
    TW_OUTLIER_RARITY = 10,  /* At most one in so many is an outlier. */
    TW_OUTLIER_GAP = 3,      /* It lasts this many times the longest of the others. */
    TW_MOST_OUTLIERS = 1000, /* Of one kind. */
};

/* The length from which an outlier matters in a trace of this span. */
int64_t tw_outlier_least_ns(struct tw_range span);

/* The same for a wait for a lock. */
int64_t tw_least_lock_wait_ns(struct tw_range span);

/* A cheap test, which every kind with outliers passes. */
bool tw_may_have_outliers(const struct tw_sum *sum, int64_t least_ns);

/* The longest of a kind, by falling length: all from `least_ns` / TW_OUTLIER_GAP up, or the first
 * TW_MOST_OUTLIERS + 1 of those. Each item starts with its struct tw_range. */
struct tw_longest {
    const void *items;
    size_t count, item_bytes;
};

/* How many of them are outliers. If there are any, `usual_ns` is set to the mean of the others. */
size_t tw_count_outliers(const struct tw_sum *sum, struct tw_longest longest, int64_t least_ns,
                         int64_t *usual_ns);

/* For qsort(), of items that start with their struct tw_range. */
int tw_by_falling_length(const void *left, const void *right);
