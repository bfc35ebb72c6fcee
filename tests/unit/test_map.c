#include "base/map.h"
#include "tests/unit/support.h"

static void putting_zero_removes_a_key_and_no_other(void **state)
{
    enum { KEYS = 20000 };
    struct tw_map map = { 0 };

    (void)state;
    for (uint32_t key = 1; key <= KEYS; key++)
        assert_true(tw_map_put(&map, key, 0, key));
    for (uint32_t key = 2; key <= 2 * KEYS; key += 2)
        assert_true(tw_map_put(&map, key, 0, 0));
    assert_int_equal(map.count, KEYS / 2);
    for (uint32_t key = 1; key <= KEYS; key++)
        assert_int_equal(tw_map_get(&map, key, 0), key % 2 ? key : 0);
    tw_map_free(&map);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(putting_zero_removes_a_key_and_no_other),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
