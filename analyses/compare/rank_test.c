#include "analyses/compare/rank_test.h"

#include <math.h>
#include <stdlib.h>

#include "base/hash.h"

enum { MAX_EXACT_SIZE = 1000, MAX_PERMUTATIONS = 2000 };

static int by_value(const void *left, const void *right)
{
    return TW_COMPARE(*(const int64_t *)left, *(const int64_t *)right);
}

static int by_value_of_run(const void *left, const void *right, void *context)
{
    const int64_t *values = context;

    return by_value(&values[*(const uint16_t *)left], &values[*(const uint16_t *)right]);
}

void tw_rank(struct tw_ranking *ranking, const int64_t *values, size_t count)
{
    ranking->count = count;
    for (size_t i = 0; i < count; i++)
        ranking->runs[i] = (uint16_t)i;
    qsort_r(ranking->runs, count, sizeof *ranking->runs, by_value_of_run, (void *)values);
    for (size_t first = 0, end = 0; first < count; first = end) {
        int64_t value = values[ranking->runs[first]];

        while (end < count && values[ranking->runs[end]] == value)
            end++;
        for (size_t i = first; i < end; i++) {
            ranking->values[i] = value;
            ranking->ranks[i] = (uint16_t)(first + 1 + end);
        }
    }
}

int64_t tw_median(int64_t *values, size_t count)
{
    qsort(values, count, sizeof *values, by_value);
    return tw_median_of_sorted(values, count);
}

/* The share of all choices of `size` ranks whose sum is at most `limit`. */
static bool exact_tail(const uint16_t *ranks, size_t count, size_t size, size_t limit, double *p,
                       struct tw_error *err)
{
    size_t width = limit + 1;
    double *ways = tw_alloc((size + 1) * width, sizeof *ways, err); /* By size, then by sum. */
    double choices = 1;

    if (!ways)
        return false;
    ways[0] = 1;
    for (size_t i = 0; i < count; i++) {
        for (size_t taken = TW_MIN(size, i + 1); taken > 0; taken--) {
            for (size_t sum = ranks[i]; sum <= limit; sum++)
                ways[taken * width + sum] += ways[(taken - 1) * width + sum - ranks[i]];
        }
    }
    for (size_t i = 1; i <= size; i++)
        choices = choices * (double)(count - size + i) / (double)i;
    *p = 0;
    for (size_t sum = 0; sum <= limit; sum++)
        *p += ways[size * width + sum];
    *p = TW_MIN(*p / choices, 1);
    free(ways);
    return true;
}

/* The same share, with the variance that the ties leave and a correction for continuity. */
static double normal_tail(const uint16_t *ranks, size_t count, size_t size, size_t limit)
{
    double all = (double)count;
    double squares = 0;

    for (size_t i = 0; i < count; i++)
        squares += (ranks[i] - all - 1) * (ranks[i] - all - 1);
    double variance = squares * (double)(size * (count - size)) / (all * (all - 1));

    if (variance == 0)
        return 1;
    return erfc(((double)size * (all + 1) - (double)limit - 1) / sqrt(2 * variance)) / 2;
}

/* The question is turned into whether the smaller side ranks low, which takes the least work. */
bool tw_rank_test(const struct tw_ranking *ranking, size_t new_count, bool lower, double *p,
                  struct tw_error *err)
{
    size_t count = ranking->count;
    bool takes_new = 2 * new_count <= count;
    size_t size = takes_new ? new_count : count - new_count;
    uint16_t ranks[TW_MAX_RUNS];
    size_t sum = 0;

    for (size_t i = 0; i < count; i++) {
        ranks[i] =
            takes_new == lower ? ranking->ranks[i] : (uint16_t)(2 * count + 2 - ranking->ranks[i]);
        if ((ranking->runs[i] < new_count) == takes_new)
            sum += ranks[i];
    }
    if (size * count <= MAX_EXACT_SIZE)
        return exact_tail(ranks, count, size, sum, p, err);
    *p = normal_tail(ranks, count, size, sum);
    return true;
}

/* Moves on to the next deal in falling lexicographic order. False after the last. */
static bool deal_next(bool *is_new, size_t run_count)
{
    size_t gap = run_count;
    size_t trailing = 0;

    for (; gap > 0 && is_new[gap - 1]; gap--)
        trailing++;
    while (gap > 0 && !is_new[gap - 1])
        gap--;
    if (gap == 0)
        return false;
    for (size_t run = gap - 1; run < run_count; run++)
        is_new[run] = run >= gap && run <= gap + trailing;
    return true;
}

static void shuffle(bool *is_new, size_t run_count, size_t seed)
{
    for (size_t run = run_count - 1; run > 0; run--) {
        uint64_t random = tw_hash_pair(tw_hash_pair(seed, run, TW_HASH_STABLE), 0, TW_HASH_STABLE);
        size_t other = random % (run + 1);
        bool kept = is_new[run];

        is_new[run] = is_new[other];
        is_new[other] = kept;
    }
}

bool *tw_permute_runs(size_t new_count, size_t run_count, size_t *count, struct tw_error *err)
{
    bool *rows = tw_alloc(MAX_PERMUTATIONS, run_count * sizeof *rows, err);

    if (!rows)
        return NULL;
    for (size_t run = 0; run < new_count; run++)
        rows[run] = true;
    for (*count = 1; *count < MAX_PERMUTATIONS; ++*count) {
        bool *row = &rows[*count * run_count];

        memcpy(row, row - run_count, run_count * sizeof *row);
        if (!deal_next(row, run_count))
            return rows;
    }
    for (size_t i = 1; i < MAX_PERMUTATIONS; i++)
        shuffle(&rows[i * run_count], run_count, i);
    return rows;
}
