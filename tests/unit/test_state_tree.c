/* The state system's tree, stacks and failures. */
#include "storage/state/state.h"
#include "storage/state/state_builder.h"
#include "tests/unit/support.h"

enum { END_NS = 100 };

struct fixture {
    struct tw_path path;
    struct tw_budget budget;
    struct tw_store *store;
    struct tw_state_builder *builder;
    struct tw_state *state;
    struct tw_error err;
};

static int begin(void **state)
{
    struct fixture *test = *state = calloc(1, sizeof *test);

    test->path = tw_test_path("state");
    test->budget.limit_bytes = TW_MIB(1);
    test->store = tw_store_create(test->path.text, NULL, &test->err);
    test->builder = tw_state_builder_create(test->store, &test->budget, &test->err);
    return !test->builder;
}

static int end(void **state)
{
    struct fixture *test = *state;

    tw_state_destroy(test->state);
    tw_state_builder_destroy(test->builder);
    tw_store_close(test->store);
    free(test);
    return 0;
}

static void close_and_open(struct fixture *test)
{
    assert_ok(tw_state_close(test->builder, (struct tw_range){ 0, END_NS }, &test->err),
              &test->err);
    assert_ok(test->state = tw_state_open(test->store, &test->err), &test->err);
}

static struct tw_interval at(struct fixture *test, tw_attr attr, int64_t ts_ns)
{
    struct tw_interval interval;

    assert_ok(tw_state_at(test->state, attr, ts_ns, &interval, &test->err), &test->err);
    return interval;
}

static void a_pattern_matches_one_level_for_each_star(void **state)
{
    struct fixture *test = *state;
    tw_attr first = tw_state_path(test->builder, TW_ROOT_ATTR, "Processes/1/10/CallStack");
    tw_attr second = tw_state_path(test->builder, TW_ROOT_ATTR, "Processes/2/20/CallStack");
    tw_attrs found = { 0 };

    tw_state_path(test->builder, TW_ROOT_ATTR, "Processes/3/CallStack");
    assert_int_equal(tw_state_path(test->builder, TW_ROOT_ATTR, "Processes/1/10/CallStack"), first);
    close_and_open(test);
    assert_true(tw_state_match(test->state, TW_ROOT_ATTR, "Processes/*/*/CallStack", &found));
    assert_int_equal(found.count, 2);
    assert_memory_equal(found.items, ((tw_attr[]){ first, second }), 2 * sizeof first);
    free(found.items);
}

static void a_moved_attribute_keeps_its_history(void **state)
{
    struct fixture *test = *state;
    tw_name name = tw_names_printf(tw_state_builder_names(test->builder), "thread");
    tw_attr thread = tw_state_add(test->builder, TW_ROOT_ATTR, TW_NO_NAME);

    tw_state_set(test->builder, thread, 5, TW_INTEGER(7), TW_NO_DETAIL);
    tw_attr process = tw_state_path(test->builder, TW_ROOT_ATTR, "process");

    tw_state_move(test->builder, thread, process, name);
    close_and_open(test);
    assert_int_equal(tw_state_find(test->state, process, "thread"), thread);
    assert_int_equal(at(test, thread, 5).value.integer, 7);
}

static void frames_nest_and_one_left_open_is_flagged(void **state)
{
    struct fixture *test = *state;
    tw_attr stack = tw_state_path(test->builder, TW_ROOT_ATTR, "CallStack");

    assert_false(tw_state_pop(test->builder, stack, 1));
    tw_state_push(test->builder, stack, 10, TW_INTEGER(1), 0);
    tw_state_push(test->builder, stack, 20, TW_INTEGER(2), 0);
    assert_true(tw_state_pop(test->builder, stack, 30));
    close_and_open(test);
    struct tw_interval outer = at(test, tw_state_find(test->state, stack, "1"), 25);
    struct tw_interval inner = at(test, tw_state_find(test->state, stack, "2"), 25);

    assert_true(outer.start_ns == 10 && outer.end_ns == END_NS && outer.value.integer == 1);
    assert_true(inner.start_ns == 20 && inner.end_ns == 30 && inner.value.integer == 2);
    assert_int_equal(outer.detail.second, TW_FRAME_UNFINISHED);
    assert_int_equal(inner.detail.second, 0);
}

static void clearing_reaches_all_below_and_nothing_beside(void **state)
{
    struct fixture *test = *state;
    tw_attr below = tw_state_path(test->builder, TW_ROOT_ATTR, "a/b/c");
    tw_attr beside = tw_state_path(test->builder, TW_ROOT_ATTR, "d");

    tw_state_set(test->builder, below, 1, TW_INTEGER(1), TW_NO_DETAIL);
    tw_state_set(test->builder, beside, 1, TW_INTEGER(1), TW_NO_DETAIL);
    tw_state_clear(test->builder, tw_state_path(test->builder, TW_ROOT_ATTR, "a"), 9);
    close_and_open(test);
    assert_int_equal(at(test, below, 8).value.type, TW_VALUE_INTEGER);
    assert_int_equal(at(test, below, 9).value.type, TW_VALUE_NULL);
    assert_int_equal(at(test, beside, 9).value.type, TW_VALUE_INTEGER);
}

static void time_may_not_run_backwards_on_one_attribute(void **state)
{
    struct fixture *test = *state;
    tw_attr one = tw_state_path(test->builder, TW_ROOT_ATTR, "one");

    tw_state_set(test->builder, one, 50, TW_INTEGER(1), TW_NO_DETAIL);
    tw_state_set(test->builder, tw_state_path(test->builder, TW_ROOT_ATTR, "other"), 40,
                 TW_INTEGER(1), TW_NO_DETAIL);
    assert_true(tw_state_check(test->builder, &test->err));
    tw_state_set(test->builder, one, 49, TW_INTEGER(2), TW_NO_DETAIL);
    assert_false(tw_state_check(test->builder, &test->err));
    assert_int_equal(test->err.code, TW_ERR_ORDER);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, begin, end)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_pattern_matches_one_level_for_each_star),
        TEST(a_moved_attribute_keeps_its_history),
        TEST(frames_nest_and_one_left_open_is_flagged),
        TEST(clearing_reaches_all_below_and_nothing_beside),
        TEST(time_may_not_run_backwards_on_one_attribute),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
