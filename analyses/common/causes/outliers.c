#include "analyses/common/causes/outliers.h"

enum {
    LEAST_USUAL = 7,
    FACTOR = 10,     /* An outlier lasts this many times the mean of the others. */
    MOST_SPREAD = 2, /* Of the others: their standard deviation over their mean. */
};

/* An outlier matters if it lasts the first, or both the second and this part of the trace. */
#define ALWAYS_MATTERS_NS INT64_C(50000000)
#define NEVER_MATTERS_NS INT64_C(1000000)
#define LEAST_LOCK_WAIT_NS INT64_C(10000000)
enum { MATTERING_SHARE = 20 };

int64_t tw_outlier_least_ns(struct tw_range span)
{
    const int64_t share_ns = (span.end_ns - span.start_ns) / MATTERING_SHARE;

    return TW_MAX(TW_MIN(share_ns, ALWAYS_MATTERS_NS), NEVER_MATTERS_NS);
}

int64_t tw_least_lock_wait_ns(struct tw_range span)
{
    return TW_MAX(tw_outlier_least_ns(span), LEAST_LOCK_WAIT_NS);
}

bool tw_may_have_outliers(const struct tw_sum *sum, int64_t least_ns)
{
    return sum->count > LEAST_USUAL && sum->max_ns >= least_ns &&
           sum->max_ns / FACTOR >= sum->min_ns;
}

static int64_t length_at(struct tw_longest longest, size_t place)
{
    struct tw_range times = { 0 };

    if (place < longest.count)
        memcpy(&times, (const char *)longest.items + place * longest.item_bytes, sizeof times);
    return times.end_ns - times.start_ns;
}

size_t tw_count_outliers(const struct tw_sum *sum, struct tw_longest longest, int64_t least_ns,
                         int64_t *usual_ns)
{
    const size_t most = TW_MIN(TW_MAX((size_t)sum->count / TW_OUTLIER_RARITY, 1), TW_MOST_OUTLIERS);
    struct tw_sum rest = *sum;
    size_t found = 0;

    for (size_t count = 1; count <= TW_MIN(most, longest.count); count++) {
        const int64_t length_ns = length_at(longest, count - 1);

        rest.count--;
        rest.total_ns -= length_ns;
        rest.squares -= (tw_u128)length_ns * (uint64_t)length_ns;
        const double mean_ns = tw_sum_mean(&rest);

        if (length_ns >= least_ns && length_ns / TW_OUTLIER_GAP >= length_at(longest, count) &&
            mean_ns > 0 && (double)length_ns >= FACTOR * mean_ns &&
            tw_sum_deviation(&rest) <= MOST_SPREAD * mean_ns) {
            found = count;
            *usual_ns = (int64_t)mean_ns;
        }
    }
    return found;
}

int tw_by_falling_length(const void *left, const void *right)
{
    struct tw_range a;
    struct tw_range b;

    memcpy(&a, left, sizeof a);
    memcpy(&b, right, sizeof b);
    int order = TW_COMPARE(b.end_ns - b.start_ns, a.end_ns - a.start_ns);

    return order ? order : TW_COMPARE(a.start_ns, b.start_ns);
}
