/* Tables of names that outgrow memory. */
#include <errno.h>
#include <stdio.h>

#include "base/name_spill.h"
#include "base/os/files.h"
#include "base/text/units.h"
#include "tests/unit/support.h"

static int open_scratch(void)
{
    struct tw_error err;

    return tw_open_scratch(P_tmpdir, &err);
}

static int fail_to_open(void)
{
    errno = ENOSPC;
    return -1;
}

static tw_name intern(struct tw_names *names, uint32_t number)
{
    return tw_names_intern(names, tw_str_of(tw_label_integer(number).text));
}

static void names_keep_their_numbers_and_texts_through_generations(void **unused)
{
    enum { COUNT = 2 * TW_GENERATION_NAMES + 1000, STRIDE = 97 };
    struct tw_names names = { .may_be_huge = true };
    struct tw_error err;

    (void)unused;
    tw_names_spill_with(open_scratch);
    for (uint32_t i = 1; i <= COUNT; i++) {
        if (intern(&names, i) != i || (i % STRIDE == 0 && intern(&names, i / 2) != i / 2))
            fail_msg("name %u", i);
    }
    assert_int_equal(tw_name_spill_frozen(names.spill), 2 * TW_GENERATION_NAMES);
    for (uint32_t i = COUNT; i > STRIDE; i -= STRIDE) {
        struct tw_label text = tw_label_integer(i);

        assert_string_equal(tw_names_text(&names, i).data, text.text);
        assert_int_equal(tw_names_find(&names, tw_str_of(text.text)), i);
        assert_int_equal(tw_names_find(&names, tw_str_of(tw_label_integer(COUNT + i).text)), 0);
    }
    assert_int_equal(tw_names_limit(&names), COUNT + 1);
    assert_true(tw_names_check(&names, &err));
    tw_names_clear(&names);
    assert_int_equal(intern(&names, 7), 1);
    tw_names_free(&names);
}

static void a_table_that_cannot_spill_fails_with_the_cause(void **unused)
{
    struct tw_names names = { .may_be_huge = true };
    struct tw_error err;
    uint32_t count = 1;

    (void)unused;
    tw_names_spill_with(fail_to_open);
    while (count < TW_GENERATION_NAMES && intern(&names, count))
        count++;
    assert_in_range(count, 100000, TW_GENERATION_NAMES - 1);
    assert_false(tw_names_check(&names, &err));
    assert_non_null(strstr(err.message, strerror(ENOSPC)));
    assert_int_equal(intern(&names, 5), 5);
    tw_names_free(&names);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_keep_their_numbers_and_texts_through_generations),
        cmocka_unit_test(a_table_that_cannot_spill_fails_with_the_cause),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
