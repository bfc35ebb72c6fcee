/* Mergeable statistics of durations, for each of a set of small dense keys. */
#pragma once

#include "base/array.h"
#include "base/buffer.h"
#include "base/hash.h"
#include "base/range.h"

/* Zeroed, it is empty. The sums are exact, so they do not depend on the order of merging. */
struct tw_sum {
    tw_u128 squares;
    int64_t count, total_ns;
    int64_t min_ns, max_ns;
    /* Where the shortest and the longest start: the earliest on a tie. */
    int64_t min_start_ns, max_start_ns;
};

static inline void tw_sum_merge(struct tw_sum *sum, const struct tw_sum *more)
{
    if (!more->count)
        return;
    if (!sum->count || more->min_ns < sum->min_ns ||
        (more->min_ns == sum->min_ns && more->min_start_ns < sum->min_start_ns)) {
        sum->min_ns = more->min_ns;
        sum->min_start_ns = more->min_start_ns;
    }
    if (!sum->count || more->max_ns > sum->max_ns ||
        (more->max_ns == sum->max_ns && more->max_start_ns < sum->max_start_ns)) {
        sum->max_ns = more->max_ns;
        sum->max_start_ns = more->max_start_ns;
    }
    sum->count += more->count;
    sum->total_ns = tw_add_saturating(sum->total_ns, more->total_ns);
    sum->squares += more->squares;
}

static inline struct tw_sum tw_sum_of(int64_t start_ns, int64_t end_ns)
{
    int64_t length_ns = end_ns - start_ns;

    return (struct tw_sum){ (tw_u128)length_ns * (uint64_t)length_ns,
                            1,
                            length_ns,
                            length_ns,
                            length_ns,
                            start_ns,
                            start_ns };
}

/* NaN without a value; the deviation divides by n - 1, and is NaN for fewer than three. */
double tw_sum_mean(const struct tw_sum *sum);
double tw_sum_deviation(const struct tw_sum *sum);

/* Zeroed, it is empty. Running out of memory sets `failed`. */
struct tw_sums {
    TW_ARRAY(struct tw_sum) sums; /* In the order in which their keys were first used. */
    TW_ARRAY(uint32_t) keys;      /* Of each of those. */
    TW_ARRAY(uint32_t) places;    /* By key: the index plus one, or 0. */
    bool failed;
};

void tw_sums_free(struct tw_sums *sums);
void tw_sums_clear(struct tw_sums *sums); /* Takes time in the keys used, not in all keys. */
void tw_sums_insert(struct tw_sums *sums, uint32_t key, const struct tw_sum *first);

/* The sum of `key`, or NULL. */
static inline struct tw_sum *tw_sums_find(const struct tw_sums *sums, uint32_t key)
{
    uint32_t place = key < sums->places.count ? sums->places.items[key] : 0;

    return place ? &sums->sums.items[place - 1] : NULL;
}

static inline void tw_sums_add(struct tw_sums *sums, uint32_t key, const struct tw_sum *more)
{
    if (key < sums->places.count && sums->places.items[key])
        tw_sum_merge(tw_sums_find(sums, key), more);
    else
        tw_sums_insert(sums, key, more);
}

static inline void tw_sums_add_one(struct tw_sums *sums, uint32_t key, struct tw_range times)
{
    struct tw_sum *sum = tw_sums_find(sums, key);
    int64_t length_ns = times.end_ns - times.start_ns;

    /* Most lie between the extremes, and need none of the comparisons of a merge. */
    if (TW_UNLIKELY(!sum || length_ns <= sum->min_ns || length_ns >= sum->max_ns)) {
        struct tw_sum more = tw_sum_of(times.start_ns, times.end_ns);

        tw_sums_add(sums, key, &more);
        return;
    }
    sum->count++;
    sum->total_ns = tw_add_saturating(sum->total_ns, length_ns);
    sum->squares += (tw_u128)(uint64_t)length_ns * (uint64_t)length_ns;
}

void tw_sums_merge(struct tw_sums *sums, const struct tw_sums *more);
void tw_sums_encode(const struct tw_sums *sums, struct tw_buffer *out);

/* Merges what was encoded into `sums`. A key from `key_limit` up fails the decoder. */
void tw_sums_decode(struct tw_sums *sums, struct tw_decoder *in, size_t key_limit);
