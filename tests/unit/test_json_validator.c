/* The validator, held against jansson. */
#include <jansson.h>

#include "base/macros.h"
#include "base/text/json_validator.h"
#include "tests/unit/support.h"

static bool agrees(const char *text, size_t size)
{
    json_t *parsed =
        json_loadb(text, size, JSON_DECODE_ANY | JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL, NULL);
    bool is_valid = parsed;

    json_decref(parsed);
    assert_int_equal(tw_json_is_valid((struct tw_str){ text, size }), is_valid);
    return is_valid;
}

static void every_cut_and_every_changed_byte_is_judged_alike(void **state)
{
    static const char *const samples[] = {
        " {\"a\": [1, -0.5e+3, 10E-2, true, false, null, {}], \"b\" : { \"c\":[ ] }}\n",
        "[\"\\\"\\\\\\/\\b\\n\\u0000\\u00e9\\ud83d\\ude00\"]",
        "\"\xc3\xa9\xe2\x82\xac\xf0\x9f\x98\x80\"",
        "1e308",
        "-0",
    };
    size_t valid = 0, invalid = 0;
    char text[128];

    (void)state;
    for (size_t i = 0; i < TW_ARRAY_LEN(samples); i++) {
        size_t size = strlen(samples[i]);

        assert_true(agrees(samples[i], size));
        for (size_t at = 0; at < size; at++) {
            agrees(samples[i], at);
            memcpy(text, samples[i], size);
            for (int byte = 1; byte < 256; byte++) { /* jansson may stop at a NUL. */
                text[at] = (char)byte;
                *(agrees(text, size) ? &valid : &invalid) += 1;
            }
        }
    }
    assert_true(valid > 500 && invalid > 500);
}

static void nesting_is_limited(void **state)
{
    char text[2000];

    (void)state;
    memset(text, '[', sizeof text / 2);
    memset(text + sizeof text / 2, ']', sizeof text / 2);
    assert_true(tw_json_is_valid((struct tw_str){ text + 500, 1000 }));
    assert_false(tw_json_is_valid((struct tw_str){ text + 499, 1002 }));
    assert_false(tw_json_is_valid(TW_STR("1\0")));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_cut_and_every_changed_byte_is_judged_alike),
        cmocka_unit_test(nesting_is_limited),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
