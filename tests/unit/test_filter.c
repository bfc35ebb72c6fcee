#include "api/filter/filter.h"
#include "base/buffer.h"
#include "tests/unit/support.h"

static const char *const fields[][2] = {
    { "label", "read poll" },
    { "TID", "42" },
    { "Duration", "1100000" },
    { "Self time", "13.6 µs" },
    { "tag", "a" },
    { "tag", "b" },
    { "path", "/etc/f(x)" },
    { "Start Time", "1700000000123456789" },
};

static bool subject(void *context, struct tw_str name, const struct tw_filter_test *test)
{
    (void)context;
    for (size_t i = 0; i < TW_ARRAY_LEN(fields); i++) {
        if ((!name.data || tw_str_equal(name, tw_str_of(fields[i][0]))) &&
            tw_filter_test_passes(test, tw_str_of(fields[i][1])))
            return true;
    }
    return false;
}

enum outcome { HOLDS, FAILS, IS_REFUSED };

static enum outcome outcome_of(struct tw_str text)
{
    struct tw_error err;
    struct tw_filter *filter = tw_filter_parse(text, &err);

    if (!filter) {
        assert_int_equal(err.code, TW_ERR_INVALID);
        return IS_REFUSED;
    }
    bool matches = tw_filter_matches(filter, subject, NULL);

    tw_filter_destroy(filter);
    return matches ? HOLDS : FAILS;
}

static void expect_all(enum outcome expected, const char *const *texts)
{
    for (; *texts; texts++) {
        if (outcome_of(tw_str_of(*texts)) != expected)
            fail_msg("wrong outcome for: %s", *texts);
    }
}

#define expect(outcome, ...) expect_all(outcome, (const char *const[]){ __VA_ARGS__, NULL })

static void lone_text_is_a_regex_over_every_field(void **state)
{
    (void)state;
    expect(HOLDS, "poll", "^42$", "p.ll", "nothing|poll", "\"read   poll\"", "!nothing", "* == 42");
    expect(FAILS, "Poll", "^poll", "!poll", "label", "[unclosed");
}

static void operators_test_any_value_of_a_field(void **state)
{
    (void)state;
    expect(HOLDS, "label contains poll", "label matches ^r.*l$", "tag == a", "tag == b", "tag != a",
           "TID present", "TID==42", "label > read", "label < s", "path contains \"/f(x)\"");
    expect(FAILS, "label contains p.ll", "label == read", "tag == c", "tid == 42", "TID != 42");
}

static void a_missing_field_fails_every_test(void **state)
{
    (void)state;
    expect(FAILS, "CPU present", "CPU != 1", "CPU < 1", "CPU matches .*");
    expect(HOLDS, "!(CPU == 1)");
}

static void numbers_compare_by_value_with_their_units(void **state)
{
    (void)state;
    expect(HOLDS, "TID > 5", "TID == 0x2a", "TID == 42.0", "TID > -1", "TID == 42000m",
           "Duration == 1.1ms", "Duration == 1100us", "Duration == 1.1M", "Duration < 1s",
           "Duration == \"1.1 ms\"", "\"Self time\" == 13600", "\"Self time\" > 13µs");
    expect(FAILS, "TID > 100", "Duration > 1.1ms", "Duration < 1100000ns", "TID == 42x");
}

static void timestamps_compare_to_the_nanosecond(void **state)
{
    (void)state;
    expect(HOLDS, "\"Start Time\" > 1700000000123456788", "\"Start Time\" == 1700000000.123456789s",
           "\"Start Time\" == 22:13:20.123456789", "\"Start Time\" == \"22:13:20.123 456 789\"",
           "\"Start Time\" < 22:13:21");
    expect(FAILS, "\"Start Time\" == 1700000000123456788", "\"Start Time\" > 22:13:21");
}

static void chains_run_from_left_to_right(void **state)
{
    (void)state;
    expect(HOLDS, "poll || no && read", "poll || (no && no)", "no && no || poll", "poll TID == 42",
           "!(label contains write) && TID > 1", "poll || no read");
    expect(FAILS, "poll || no && no", "poll no", "no poll || read", "!(poll || no)");
}

static void half_typed_text_is_refused(void **state)
{
    (void)state;
    expect(IS_REFUSED, "", " ", "(", "(poll", "poll)", "()", "TID ==", "== 42", "poll &&",
           "|| poll", "poll &", "TID = 42", "TID >= 42", "\"open", "\"\"", "a/b", "!", "contains",
           "!label contains poll", "(poll read)");
}

static enum outcome outcome_of_repeated(const char *before, const char *after, size_t count)
{
    struct tw_buffer text = { 0 };

    for (size_t i = 0; i < 2 * count + 1; i++)
        tw_buffer_add_str(&text, tw_str_of(i < count ? before : i > count ? after : "poll"));
    enum outcome outcome = outcome_of(tw_buffer_str(&text));

    tw_buffer_free(&text);
    return outcome;
}

static void size_and_nesting_are_limited(void **state)
{
    (void)state;
    assert_int_equal(outcome_of_repeated("(", ")", 32), HOLDS);
    assert_int_equal(outcome_of_repeated("(", ")", 33), IS_REFUSED);
    assert_int_equal(outcome_of_repeated("a ", "", 127), HOLDS);
    assert_int_equal(outcome_of_repeated("a ", "", 128), IS_REFUSED);
    assert_int_equal(outcome_of_repeated(" ", "", TW_MAX_FILTER_BYTES), IS_REFUSED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lone_text_is_a_regex_over_every_field),
        cmocka_unit_test(operators_test_any_value_of_a_field),
        cmocka_unit_test(a_missing_field_fails_every_test),
        cmocka_unit_test(numbers_compare_by_value_with_their_units),
        cmocka_unit_test(timestamps_compare_to_the_nanosecond),
        cmocka_unit_test(chains_run_from_left_to_right),
        cmocka_unit_test(half_typed_text_is_refused),
        cmocka_unit_test(size_and_nesting_are_limited),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
