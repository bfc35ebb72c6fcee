/* The limit on the processor time of filters and table searches. */
#include "api/request/cpu_limit.h"
#include "tests/unit/support.h"

enum { ALLOWED_MS = 30 };

static struct tw_cpu_limit short_cpu_limit(void)
{
    struct tw_cpu_limit cpu_limit = tw_cpu_limit_of(1);

    cpu_limit.cpu_end_ms -= 1000 - ALLOWED_MS;
    return cpu_limit;
}

static void work_spends_it_for_good(void **state)
{
    int64_t start_ms = tw_clock_ms(CLOCK_THREAD_CPUTIME_ID);
    struct tw_cpu_limit cpu_limit = short_cpu_limit();
    int64_t used_ms = 0;

    (void)state;
    while (!tw_cpu_limit_is_spent(&cpu_limit) && used_ms < 100 * ALLOWED_MS)
        used_ms = tw_clock_ms(CLOCK_THREAD_CPUTIME_ID) - start_ms;
    assert_true(tw_clock_ms(CLOCK_THREAD_CPUTIME_ID) - start_ms >= ALLOWED_MS);
    assert_true(tw_cpu_limit_is_spent(&cpu_limit));
}

static void waiting_does_not_spend_it(void **state)
{
    struct tw_cpu_limit cpu_limit = short_cpu_limit();

    (void)state;
    assert_false(tw_cpu_limit_is_spent(&cpu_limit));
    nanosleep(&(struct timespec){ .tv_nsec = 2L * ALLOWED_MS * 1000000 }, NULL);
    assert_false(tw_cpu_limit_is_spent(&cpu_limit));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(work_spends_it_for_good),
        cmocka_unit_test(waiting_does_not_spend_it),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
