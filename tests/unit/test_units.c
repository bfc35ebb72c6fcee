#include <math.h>

#include "base/text/units.h"
#include "tests/unit/support.h"

static void durations_are_rounded_to_three_decimals(void **state)
{
    (void)state;
    assert_string_equal(tw_label_duration(0).text, "0");
    assert_string_equal(tw_label_duration(NAN).text, "---");
    assert_string_equal(tw_label_duration(999).text, "999 ns");
    assert_string_equal(tw_label_duration(13600).text, "13.6 µs");
    assert_string_equal(tw_label_duration(15627500).text, "15.628 ms");
    assert_string_equal(tw_label_duration(-2e12).text, "-2000 s");
}

static void digits_are_grouped_by_three(void **state)
{
    (void)state;
    assert_string_equal(tw_label_grouped(0).text, "0");
    assert_string_equal(tw_label_grouped(-999).text, "-999");
    assert_string_equal(tw_label_grouped(1000).text, "1,000");
    assert_string_equal(tw_label_grouped(INT64_MIN).text, "-9,223,372,036,854,775,808");
}

static void times_of_day_are_in_utc_even_before_1970(void **state)
{
    (void)state;
    assert_string_equal(tw_label_time_of_day(1412670963793647239).text, "08:36:03.793 647 239");
    assert_string_equal(tw_label_time_of_day(-1).text, "23:59:59.999 999 999");
}

static void a_weight_is_written_in_its_unit(void **state)
{
    (void)state;
    assert_string_equal(tw_label_weight(1500000, TW_UNIT_NS).text, "1.5 ms");
    assert_string_equal(tw_label_weight(1500000, TW_UNIT_BYTES).text, "1.5 MB");
    assert_string_equal(tw_label_weight(-1500000, TW_UNIT_COUNT).text, "-1,500,000");
    assert_string_equal(tw_label_weight(0x1p63, TW_UNIT_COUNT).text, "9,223,372,036,854,775,807");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_weight_is_written_in_its_unit),
        cmocka_unit_test(durations_are_rounded_to_three_decimals),
        cmocka_unit_test(digits_are_grouped_by_three),
        cmocka_unit_test(times_of_day_are_in_utc_even_before_1970),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
