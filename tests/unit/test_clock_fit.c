#include "analyses/workspace/clocks/fit.h"
#include "tests/unit/support.h"

#define EPOCH_NS INT64_C(1700000000123456789)

static const struct tw_aligner sharp = { .fits_drift = true };
static const struct tw_aligner rough = { .tolerance_ns = 1000 };

static struct tw_moment own(int64_t ts_ns)
{
    return (struct tw_moment){ 1, ts_ns };
}

static struct tw_moment other(int64_t ts_ns)
{
    return (struct tw_moment){ 0, ts_ns };
}

/* Frees the evidence. `*violation_ns` is what is left out of order. */
static struct tw_clock_fit fit_of(struct tw_clock_evidence *evidence, int64_t *violation_ns)
{
    struct tw_pair_evidence *pair = evidence->pairs.items;
    struct tw_clock_point worst;
    struct tw_clock_fit fit;

    assert_true(evidence->pairs.count == 1 && !evidence->failed);
    tw_pair_evidence_finish(pair);
    assert_true(tw_clock_fit(pair, &fit));
    *violation_ns =
        tw_pair_evidence_violation_ns(pair, &fit.map, &(struct tw_clock_map){ 0 }, &worst);
    tw_clock_evidence_free(evidence);
    return fit;
}

static void a_fit_orders_every_pair_and_its_bounds_hold_the_truth(void **unused)
{
    const struct tw_range whole = { 0, 10000000000 };
    uint64_t seed = 1;

    (void)unused;
    for (unsigned round = 0; round < 200; round++) {
        const int64_t ppm = (int64_t)tw_test_random(&seed, 4000) - 2000;
        const struct tw_clock_map truth = { EPOCH_NS, TW_DRIFT_ONE / 1000000 * ppm };
        struct tw_clock_evidence evidence = { &sharp };
        int64_t violation_ns;

        for (unsigned i = 0; i < 2 + round * round / 4; i++) {
            int64_t ts_ns = (int64_t)tw_test_random(&seed, 1000000) * 1000;
            int64_t delay_ns = 10 + (int64_t)tw_test_random(&seed, 100000);
            int64_t true_ns = tw_clock_to_axis(&truth, ts_ns);

            if (i % 2)
                tw_evidence_precedes(&evidence, own(ts_ns), other(true_ns + delay_ns));
            else
                tw_evidence_precedes(&evidence, other(true_ns - delay_ns), own(ts_ns));
        }
        struct tw_clock_fit fit = fit_of(&evidence, &violation_ns);
        int64_t off_ns =
            tw_clock_to_axis(&fit.map, whole.end_ns) - tw_clock_to_axis(&truth, whole.end_ns);

        assert_true(fit.is_consistent && !violation_ns);
        assert_true(llabs(off_ns) <= tw_clock_fit_error_ns(&fit, whole));
    }
}

static void evidence_at_the_ends_of_time_gives_a_valid_map(void **unused)
{
    static const int64_t times[] = { TW_TIME_MIN, 0, TW_TIME_MAX };

    (void)unused;
    for (unsigned i = 0; i < 729; i++) {
        struct tw_clock_evidence evidence = { &sharp };
        int64_t violation_ns;

        tw_evidence_precedes(&evidence, own(times[i % 3]), other(times[i / 3 % 3]));
        tw_evidence_precedes(&evidence, other(times[i / 9 % 3]), own(times[i / 27 % 3]));
        tw_evidence_precedes(&evidence, own(times[i / 81 % 3]), other(times[i / 243]));
        struct tw_clock_fit fit = fit_of(&evidence, &violation_ns);

        assert_true(tw_time_is_valid(fit.map.offset_ns) && llabs(fit.map.drift) <= TW_DRIFT_MAX);
        assert_true(tw_clock_fit_error_ns(&fit, TW_ALL_TIME) >= TW_UNKNOWN_ERROR);
    }
}

static int64_t offset_of_coincidences(int64_t apart_ns)
{
    struct tw_clock_evidence evidence = { &rough };
    int64_t violation_ns;

    for (int64_t i = 0; i < 5000; i++)
        tw_evidence_coincides(&evidence, own(i * 1000000),
                              other(i * 1000000 + apart_ns + (i % 7 ? 0 : 900000)));
    return fit_of(&evidence, &violation_ns).map.offset_ns;
}

static void coincidences_give_their_median_unless_it_is_within_the_tolerance(void **unused)
{
    (void)unused;
    assert_int_equal(offset_of_coincidences(-1001), -1001);
    assert_int_equal(offset_of_coincidences(-1000), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_fit_orders_every_pair_and_its_bounds_hold_the_truth),
        cmocka_unit_test(evidence_at_the_ends_of_time_gives_a_valid_map),
        cmocka_unit_test(coincidences_give_their_median_unless_it_is_within_the_tolerance),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
