#include "analyses/workspace/clocks/fit.h"

/* 500 ppm, the most that NTP corrects. A short exchange allows far more, and a rate that is only
 * allowed must not stretch a whole trace. */
#define USUAL_DRIFT (TW_DRIFT_ONE / 2000)
#define GREATEST_DRIFT (TW_DRIFT_ONE / 50)

struct bounds {
    int64_t low, high;
};

static int64_t middle(struct bounds bounds)
{
    return bounds.low + (bounds.high - bounds.low) / 2;
}

static int64_t within(int64_t value, struct bounds bounds)
{
    return TW_MAX(bounds.low, TW_MIN(value, bounds.high));
}

/* The offset with which a line of this drift meets the point. */
static int64_t offset_at(struct tw_clock_point point, int64_t drift, int64_t origin_ns)
{
    const struct tw_clock_map line = { 0, drift, origin_ns };

    return tw_time_clamp(point.other_ns - tw_clock_to_axis(&line, point.own_ns));
}

static struct bounds offsets_that_fit(const struct tw_pair_evidence *pair, int64_t drift,
                                      int64_t origin_ns)
{
    const tw_clock_points *above = &pair->of[TW_OWN_FIRST].hull;
    const tw_clock_points *below = &pair->of[TW_OTHER_FIRST].hull;
    struct bounds offsets = { TW_TIME_MIN, TW_TIME_MAX };

    for (size_t i = 0; i < above->count; i++)
        offsets.high = TW_MIN(offsets.high, offset_at(above->items[i], drift, origin_ns));
    for (size_t i = 0; i < below->count; i++)
        offsets.low = TW_MAX(offsets.low, offset_at(below->items[i], drift, origin_ns));
    return offsets;
}

/* Of the line through two points, and at most just beyond the greatest. */
static int64_t drift_between(struct tw_clock_point a, struct tw_clock_point b)
{
    int64_t run_ns = b.own_ns - a.own_ns;
    tw_i128 drift = ((tw_i128)b.other_ns - a.other_ns - run_ns) * TW_DRIFT_ONE / run_ns;

    return (int64_t)TW_MAX(-GREATEST_DRIFT - 1, TW_MIN(drift, GREATEST_DRIFT + 1));
}

static struct bounds drifts_that_fit(const struct tw_pair_evidence *pair)
{
    const tw_clock_points *above = &pair->of[TW_OWN_FIRST].hull;
    const tw_clock_points *below = &pair->of[TW_OTHER_FIRST].hull;
    struct bounds drifts = { -GREATEST_DRIFT, GREATEST_DRIFT };

    for (size_t i = 0; i < above->count; i++) {
        for (size_t j = 0; j < below->count; j++) {
            struct tw_clock_point a = above->items[i];
            struct tw_clock_point b = below->items[j];

            if (a.own_ns < b.own_ns)
                drifts.low = TW_MAX(drifts.low, drift_between(a, b));
            else if (a.own_ns > b.own_ns)
                drifts.high = TW_MIN(drifts.high, drift_between(b, a));
        }
    }
    return drifts;
}

/* The middle one if it is believable, and otherwise little more than the evidence demands. */
static int64_t choose_drift(struct bounds drifts)
{
    int64_t least = within(0, drifts);

    if (llabs(middle(drifts)) <= USUAL_DRIFT)
        return middle(drifts);
    return llabs(middle(drifts)) < 2 * llabs(least) ? middle(drifts) : 2 * least;
}

static void set_limits(struct tw_clock_fit *fit, size_t place, int64_t drift, struct bounds offsets)
{
    fit->limits[2 * place] = (struct tw_clock_map){ offsets.low, drift, fit->covered.start_ns };
    fit->limits[2 * place + 1] =
        (struct tw_clock_map){ offsets.high, drift, fit->covered.start_ns };
}

static void fit_line(const struct tw_pair_evidence *pair, struct tw_clock_fit *fit)
{
    struct bounds drifts = pair->aligner->fits_drift ? drifts_that_fit(pair) : (struct bounds){ 0 };
    int64_t origin_ns = fit->covered.start_ns;

    if (drifts.low > drifts.high)
        return;
    int64_t drift = choose_drift(drifts);
    struct bounds flattest = offsets_that_fit(pair, drifts.low, origin_ns);
    struct bounds chosen = offsets_that_fit(pair, drift, origin_ns);
    struct bounds steepest = offsets_that_fit(pair, drifts.high, origin_ns);
    bool are_both_tight = drifts.low > -GREATEST_DRIFT && drifts.high < GREATEST_DRIFT;
    int64_t offset_ns = middle(chosen);

    if ((chosen.low - chosen.high) / 2 > pair->aligner->tolerance_ns)
        return;
    if (are_both_tight && drift == middle(drifts) && chosen.low <= chosen.high)
        offset_ns = within(middle((struct bounds){ middle(steepest), middle(flattest) }), chosen);
    fit->map = (struct tw_clock_map){ offset_ns, drift, drift ? origin_ns : 0 };
    fit->is_consistent = fit->is_bounded = true;
    set_limits(fit, 0, drifts.low, flattest);
    set_limits(fit, 1, drift, chosen);
    set_limits(fit, 2, drifts.high, steepest);
}

/* What one sampled point says of the offset. */
struct vote {
    int64_t offset_ns;
    enum tw_relation relation;
};

typedef TW_ARRAY(struct vote) votes;

/* At one offset, a lower bound comes before an upper, since that offset suits both. */
static int by_offset(const void *left, const void *right)
{
    const struct vote *a = left;
    const struct vote *b = right;

    return a->offset_ns != b->offset_ns ? TW_COMPARE(a->offset_ns, b->offset_ns)
                                        : TW_COMPARE(b->relation, a->relation);
}

static bool add_votes(const struct tw_pair_evidence *pair, enum tw_relation relation, votes *list)
{
    const tw_clock_points *sample = &pair->of[relation].sample;

    for (size_t i = 0; i < sample->count; i++) {
        if (!tw_array_push(list, (struct vote){ offset_at(sample->items[i], 0, 0), relation }))
            return false;
    }
    tw_array_sort(list, by_offset);
    return true;
}

/* The offset that puts the most points in order; none, if that does as well. */
static bool fit_majority(const struct tw_pair_evidence *pair, struct tw_clock_fit *fit)
{
    votes list = { 0 };
    bool ok = add_votes(pair, TW_OWN_FIRST, &list) && add_votes(pair, TW_OTHER_FIRST, &list);
    int64_t score = 0, best_score = INT64_MIN, unmoved_score = 0;

    for (size_t i = 0; ok && i < list.count; i++) {
        struct vote vote = list.items[i];
        int64_t next_ns = list.items[TW_MIN(i + 1, list.count - 1)].offset_ns;

        score += vote.relation == TW_OTHER_FIRST ? 1 : -1;
        if (vote.offset_ns < 0 || (!vote.offset_ns && vote.relation == TW_OTHER_FIRST))
            unmoved_score = score;
        if (vote.relation == TW_OTHER_FIRST && score > best_score) {
            best_score = score;
            fit->map.offset_ns = middle((struct bounds){ vote.offset_ns, next_ns });
        }
    }
    if (unmoved_score >= best_score)
        fit->map.offset_ns = 0;
    free(list.items);
    return ok;
}

/* The median difference. `offsets` are those that keep causes first, and become its bounds. */
static bool fit_median(const struct tw_pair_evidence *pair, struct bounds *offsets,
                       struct tw_clock_fit *fit)
{
    votes list = { 0 };
    bool ok = add_votes(pair, TW_TOGETHER, &list);

    if (ok && list.count) {
        int64_t median_ns = list.items[list.count / 2].offset_ns;
        struct bounds quartiles = { list.items[list.count / 4].offset_ns,
                                    list.items[list.count * 3 / 4].offset_ns };

        fit->is_bounded = true;
        fit->is_consistent = (offsets->low - offsets->high) / 2 <= pair->aligner->tolerance_ns;
        if (offsets->low <= offsets->high) {
            median_ns = within(median_ns, *offsets);
            quartiles = (struct bounds){ within(quartiles.low, *offsets),
                                         within(quartiles.high, *offsets) };
        }
        fit->map.offset_ns = median_ns;
        *offsets = quartiles;
        for (size_t place = 0; place < TW_ARRAY_LEN(fit->limits) / 2; place++)
            set_limits(fit, place, 0, quartiles);
    }
    free(list.items);
    return ok;
}

static struct tw_range covered_by(const struct tw_pair_evidence *pair)
{
    struct tw_range covered = { TW_TIME_MAX, TW_TIME_MIN };

    for (enum tw_relation relation = 0; relation < TW_RELATION_COUNT; relation++) {
        const struct tw_point_summary *summary = &pair->of[relation];
        const tw_clock_points *points = relation == TW_TOGETHER ? &summary->sample : &summary->hull;

        for (size_t i = 0; i < points->count; i++) {
            covered.start_ns = TW_MIN(covered.start_ns, points->items[i].own_ns);
            covered.end_ns = TW_MAX(covered.end_ns, points->items[i].own_ns);
        }
    }
    return covered;
}

bool tw_clock_fit(const struct tw_pair_evidence *pair, struct tw_clock_fit *fit)
{
    struct bounds offsets = offsets_that_fit(pair, 0, 0);
    int64_t tolerance_ns = pair->aligner->tolerance_ns;
    bool ok = true;

    *fit = (struct tw_clock_fit){ .covered = covered_by(pair) };
    if (pair->of[TW_TOGETHER].count) {
        ok = fit_median(pair, &offsets, fit);
    } else if (!pair->of[TW_OWN_FIRST].count || !pair->of[TW_OTHER_FIRST].count) {
        fit->map.offset_ns = within(0, offsets);
        fit->is_consistent = true;
    } else {
        fit_line(pair, fit);
        ok = fit->is_consistent || fit_majority(pair, fit);
    }
    if (offsets.low <= tolerance_ns && offsets.high >= -tolerance_ns)
        fit->map = (struct tw_clock_map){ 0 };
    return ok;
}

int64_t tw_clock_fit_error_ns(const struct tw_clock_fit *fit, struct tw_range own)
{
    const int64_t ends[] = { own.start_ns, own.end_ns };
    int64_t error_ns = TW_UNKNOWN_ERROR;

    for (size_t i = 0; fit->is_bounded && i < 2 * TW_ARRAY_LEN(fit->limits); i++) {
        int64_t apart_ns = tw_clock_to_axis(&fit->limits[i / 2], ends[i % 2]) -
                           tw_clock_to_axis(&fit->map, ends[i % 2]);

        error_ns = TW_MAX(error_ns, llabs(apart_ns));
    }
    return error_ns;
}
