#include "base/clock_map.h"
#include "tests/unit/support.h"

#define EPOCH_NS INT64_C(1700000000123456789)

static const int64_t drifts[] = { 0,
                                  1,
                                  -1,
                                  TW_DRIFT_ONE / 17000,
                                  -TW_DRIFT_ONE / 17000,
                                  TW_DRIFT_ONE / 7,
                                  TW_DRIFT_MAX,
                                  -TW_DRIFT_MAX };
static const int64_t places[] = { TW_TIME_MIN, -EPOCH_NS, -3, 0, 80000001, EPOCH_NS, TW_TIME_MAX };

/* Every drift, with every offset and origin, around every place. */
static void for_all(void (*check)(const struct tw_clock_map *map, int64_t ts_ns))
{
    const size_t count = TW_ARRAY_LEN(places);

    for (size_t i = 0; i < TW_ARRAY_LEN(drifts) * count * count * count; i++) {
        const struct tw_clock_map map = { places[i % count], drifts[i / count / count / count],
                                          places[i / count % count] };

        for (int64_t step = -20; step <= 20; step++)
            check(&map, tw_time_clamp(places[i / count / count % count] + step));
    }
}

static void check_order(const struct tw_clock_map *map, int64_t ts_ns)
{
    int64_t axis_ns = tw_clock_to_axis(map, ts_ns);
    int64_t next_ns = tw_clock_to_axis(map, ts_ns + 1);

    assert_true(tw_time_is_valid(axis_ns) && tw_time_is_valid(next_ns));
    assert_in_range(next_ns - axis_ns, 0, 2);
}

static void mapped_times_never_fall_and_stay_valid(void **unused)
{
    (void)unused;
    for_all(check_order);
}

static void check_bounds(const struct tw_clock_map *map, int64_t axis_ns)
{
    int64_t first_ns = tw_clock_first_from(map, axis_ns);
    int64_t last_ns = tw_clock_last_until(map, axis_ns);

    if (first_ns <= TW_TIME_MAX)
        assert_true(tw_clock_to_axis(map, tw_time_clamp(first_ns)) >= axis_ns);
    if (first_ns > TW_TIME_MIN && axis_ns > TW_TIME_MIN)
        assert_true(tw_clock_to_axis(map, tw_time_clamp(first_ns - 1)) < axis_ns);
    if (last_ns >= TW_TIME_MIN)
        assert_true(tw_clock_to_axis(map, tw_time_clamp(last_ns)) <= axis_ns);
    if (last_ns < TW_TIME_MAX && axis_ns < TW_TIME_MAX)
        assert_true(tw_clock_to_axis(map, tw_time_clamp(last_ns + 1)) > axis_ns);
}

static void a_bound_on_the_axis_is_an_exact_bound_on_own_times(void **unused)
{
    (void)unused;
    for_all(check_bounds);
}

static void check_return(const struct tw_clock_map *map, int64_t own_ns)
{
    int64_t axis_ns = tw_clock_to_axis(map, own_ns);
    struct tw_range back = tw_clock_range_to_own(map, (struct tw_range){ axis_ns, axis_ns });
    struct tw_range any = tw_clock_range_to_own(map, (struct tw_range){ own_ns, own_ns });

    assert_true(any.start_ns <= any.end_ns);
    if (axis_ns == TW_TIME_MIN || axis_ns == TW_TIME_MAX)
        return;
    assert_true(back.start_ns <= own_ns && own_ns <= back.end_ns);
    assert_in_range(back.end_ns - back.start_ns, 0, map->drift < 0);
}

static void a_time_comes_back_from_the_axis(void **unused)
{
    (void)unused;
    for_all(check_return);
}

static void check_durations(const struct tw_clock_map *map, int64_t start_ns)
{
    for (int64_t length_ns = 0; length_ns < 100000; length_ns = length_ns * 3 + 1) {
        int64_t shown_ns = tw_clock_to_axis(map, tw_time_clamp(start_ns + length_ns)) -
                           tw_clock_to_axis(map, start_ns);

        assert_true(tw_clock_least_own_duration(map, shown_ns) <= length_ns);
    }
}

static void a_bound_on_durations_loses_no_interval(void **unused)
{
    (void)unused;
    for_all(check_durations);
}

static void a_drift_is_exact_at_epoch_times(void **unused)
{
    const struct tw_clock_map map = { -80, TW_DRIFT_ONE / 1024, EPOCH_NS };

    (void)unused;
    assert_int_equal(tw_clock_to_axis(&map, EPOCH_NS + 1023), EPOCH_NS + 943);
    assert_int_equal(tw_clock_to_axis(&map, EPOCH_NS + 1024), EPOCH_NS + 945);
    assert_int_equal(tw_clock_to_axis(&map, EPOCH_NS - 1), EPOCH_NS - 82);
    assert_int_equal(tw_clock_to_own(&map, EPOCH_NS + 944), EPOCH_NS + 1023);
}

static void check_same_clock(const struct tw_clock_map *map, int64_t ts_ns)
{
    assert_int_equal(tw_clock_convert(&(struct tw_clock_pair){ *map, *map }, ts_ns), ts_ns);
}

static void traces_on_one_clock_keep_each_others_times(void **unused)
{
    (void)unused;
    for_all(check_same_clock);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(mapped_times_never_fall_and_stay_valid),
        cmocka_unit_test(a_bound_on_the_axis_is_an_exact_bound_on_own_times),
        cmocka_unit_test(a_time_comes_back_from_the_axis),
        cmocka_unit_test(a_bound_on_durations_loses_no_interval),
        cmocka_unit_test(a_drift_is_exact_at_epoch_times),
        cmocka_unit_test(traces_on_one_clock_keep_each_others_times),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
