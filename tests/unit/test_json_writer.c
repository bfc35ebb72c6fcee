/* Numbers in JSON, held against printf(), and text, against jansson. */
#include <inttypes.h>
#include <jansson.h>
#include <math.h>
#include <stdio.h>

#include "base/text/decimal.h"
#include "base/text/json.h"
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
    tw_buffer_clear(&json.out);
    snprintf(expected, sizeof expected, "%.15g", value);
    tw_buffer_add_real(&json.out, value);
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
    for (int power = -6; power <= 15; power++) {
        check(pow(10, power));
        check(nextafter(pow(10, power), 0));
        check(-nextafter(pow(10, power), 0));
        check(nextafter(pow(10, power), INFINITY));
    }
}

static void check_integer(int64_t value)
{
    struct tw_json json = { 0 };
    char expected[32];

    snprintf(expected, sizeof expected, "%" PRId64, value);
    tw_json_int(&json, NULL, value);
    tw_buffer_add_byte(&json.out, '\0');
    assert_string_equal(json.out.data, expected);
    tw_buffer_free(&json.out);
}

static void integers_of_every_length_are_exact(void **state)
{
    (void)state;
    check_integer(INT64_MIN);
    check_integer(INT64_MAX);
    for (int64_t group = 0; group < 10000; group++) {
        for (int64_t scale = 1; scale <= INT64_MAX / 10000; scale *= 10) {
            check_integer(group * scale);
            check_integer(1 - group * scale);
        }
    }
}

static void text_comes_back_with_any_byte_at_any_place(void **state)
{
    (void)state;
    for (size_t size = 1; size <= 25; size++) {
        for (size_t turn = 0; turn < size * 256; turn++) {
            char text[] = "plain #text! of [25] ~bytes";
            int at = (int)(turn / 256);
            struct tw_buffer expected = { 0 };
            struct tw_json json = { 0 };

            text[at] = (char)turn;
            tw_buffer_add(&expected, text, at);
            tw_buffer_add_str(&expected, turn % 256 < 0x80 ? (struct tw_str){ text + at, 1 }
                                                           : TW_STR("\xef\xbf\xbd"));
            tw_buffer_add(&expected, text + at + 1, size - at - 1);
            tw_json_str(&json, NULL, (struct tw_str){ text, size });
            json_t *read = json_loadb((const char *)json.out.data, json.out.size,
                                      JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL);

            assert_int_equal(json_string_length(read), expected.size);
            assert_memory_equal(json_string_value(read), expected.data, expected.size);
            json_decref(read);
            tw_buffer_free(&json.out);
            tw_buffer_free(&expected);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reals_have_as_many_digits_as_fit_in_15_characters),
        cmocka_unit_test(rounding_carries_into_the_next_power_of_ten),
        cmocka_unit_test(integers_of_every_length_are_exact),
        cmocka_unit_test(text_comes_back_with_any_byte_at_any_place),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
