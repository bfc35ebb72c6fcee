#include "analyses/gpu/launches.h"
#include "tests/unit/support.h"

enum { IDS = 4 * TW_KEPT_LAUNCHES };

static void an_id_finds_its_latest_launch_until_that_leaves_the_ring(void **unused)
{
    static int64_t latest[IDS]; /* Its number, from 1. */
    struct tw_launches launches = { 0 };
    uint64_t seed = 1;

    (void)unused;
    for (int64_t number = 1; number < 3 * TW_KEPT_LAUNCHES; number++) {
        const int64_t asked = (int64_t)tw_test_random(&seed, IDS);
        const int64_t added = number % 2 ? number : (int64_t)tw_test_random(&seed, IDS);
        const bool is_kept = latest[asked] && number - latest[asked] <= TW_KEPT_LAUNCHES;
        const struct tw_launch *found = tw_launches_find(&launches, asked);

        assert_int_equal(found ? found->call.start_ns : 0, is_kept ? latest[asked] : 0);
        assert_true(tw_launches_add(&launches, (struct tw_launch){ added, { number, number } }));
        latest[added] = number;
    }
    tw_launches_free(&launches);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_id_finds_its_latest_launch_until_that_leaves_the_ring),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
