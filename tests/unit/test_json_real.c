/* Real numbers in JSON, held against printf(). */
#include <math.h>
#include <stdio.h>

#include "base/json.h"
#include "tests/unit/support.h"

static void check(double value)
{
    struct tw_json json = { 0 };
    char expected[32];

    for (int digits = 15; snprintf(expected, sizeof expected, "%.*g", digits, value) > 15;)
        digits--;
    tw_json_real(&json, NULL, value);
    tw_buffer_add_byte(&json.out, '\0');
    assert_string_equal(json.out.data, expected);
    tw_buffer_free(&json.out);
}

static void reals_have_as_many_digits_as_fit_in_15_characters(void **state)
{
    uint64_t seed = 1;

    (void)state;
    for (int i = 0; i < 100000; i++) {
        double digits = (double)(1 + tw_test_random(&seed, 1 << (1 + i % 30)));
        double value = ldexp(digits / (i % 3 ? 1 : 7), (int)tw_test_random(&seed, 60) - 45);

        check(i % 2 ? value : -value);
    }
}

static void rounding_carries_into_the_next_power_of_ten(void **state)
{
    (void)state;
    for (int power = -6; power <= 13; power++) {
        check(pow(10, power));
        check(nextafter(pow(10, power), 0));
        check(-nextafter(pow(10, power), 0));
        check(nextafter(pow(10, power), INFINITY));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reals_have_as_many_digits_as_fit_in_15_characters),
        cmocka_unit_test(rounding_carries_into_the_next_power_of_ten),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
