/* The searches among names and fields that go many at a time, held against the plain ones. */
#include "base/event/fields.h"
#include "tests/unit/support.h"

static void a_large_table_is_searched_ahead_for_exactly_the_names_it_has(void **unused)
{
    enum { KNOWN = 50000, ASKED = 1001 };
    struct tw_names from = { 0 }, to = { 0 };
    struct tw_name_map map = { 0 };

    (void)unused;
    for (unsigned i = 0; i < KNOWN; i++)
        tw_names_printf(&to, "%*u", (int)(i % 40), 2 * i);
    for (unsigned i = 0; i < ASKED; i++)
        tw_names_printf(&from, "%*u", (int)(i / 2 % 40), i);
    assert_true(tw_name_map_bind(&map, &from, &to));
    tw_name_map_find_all(&map);
    assert_int_equal(tw_names_limit(&to), KNOWN + 1);
    for (tw_name i = 0; i < ASKED; i++) {
        assert_int_equal(map.known.items[i + 1], i % 2 ? TW_UNMAPPED_NAME : i / 2 + 1);
        assert_true(tw_str_equal(tw_names_text(&to, tw_name_map_get(&map, i + 1)),
                                 tw_names_text(&from, i + 1)));
    }
    tw_name_map_free(&map);
    tw_names_free(&from);
    tw_names_free(&to);
}

static bool find_by_walking(const struct tw_batch *batch, struct tw_str name,
                            struct tw_field *field)
{
    for (struct tw_fields fields = tw_fields_of(batch, batch->events.items);
         tw_fields_next(&fields, field);) {
        if (tw_str_equal(field->name, name))
            return true;
    }
    return false;
}

static void a_field_is_found_wherever_it_stands_and_only_by_its_whole_name(void **unused)
{
    static const char *const names[] = {
        "a",     "id", "pid",     "next_pid", "n1",
        "added", "",   "a=n0 id", "\xe9",     "a_name_longer_than_sixteen_bytes"
    };
    static const size_t in_layouts[] = { 0, 1, 2, 3, 4, 8, 9 };
    struct tw_buffer layout = { 0 };
    struct tw_batch batch = { 0 };
    size_t found_count = 0;

    (void)unused;
    for (uint64_t round = 0, seed = 1; round < 500; round++) {
        tw_buffer_clear(&layout);
        for (uint64_t left = tw_test_random(&seed, 7); left; left--)
            tw_buffer_printf(&layout, "%s=n%d%s",
                             names[in_layouts[tw_test_random(&seed, TW_ARRAY_LEN(in_layouts))]],
                             (int)(left % 4), left > 1 ? " " : "");
        tw_batch_clear(&batch);
        struct tw_event *event = tw_batch_add(&batch, 0, TW_NO_NAME);

        event->layout = tw_batch_intern(&batch, tw_buffer_str(&layout));
        for (int64_t i = 0; i < TW_EVENT_NUMBER_SLOTS; i++)
            event->slot.number[i] = i;
        tw_fields_add_integer(&batch, TW_STR("added"), 9);
        for (size_t i = 0; i < TW_ARRAY_LEN(names); i++) {
            struct tw_field got = { 0 }, wanted = { 0 };
            bool is_there = find_by_walking(&batch, tw_str_of(names[i]), &wanted);

            assert_int_equal(tw_fields_find(&batch, event, tw_str_of(names[i]), &got), is_there);
            assert_true(!is_there || got.integer == wanted.integer);
            found_count += is_there;
        }
    }
    assert_true(found_count > 1000);
    tw_batch_free(&batch);
    tw_buffer_free(&layout);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_large_table_is_searched_ahead_for_exactly_the_names_it_has),
        cmocka_unit_test(a_field_is_found_wherever_it_stands_and_only_by_its_whole_name),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
