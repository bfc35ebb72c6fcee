/* Seeded histories, held against plain arrays of intervals at every zoom level. */
#include "storage/state/state.h"
#include "storage/state/state_builder.h"
#include "tests/unit/support.h"

enum { ATTRS = 5, SEEDS = 12, CHANGES = 12000 };

struct history {
    struct tw_store *store;
    struct tw_state *state;
    struct tw_range span;
    tw_attr attrs[ATTRS];
    tw_interval_list plain[ATTRS];
};

static struct tw_value random_value(uint64_t *seed, struct tw_state_builder *builder)
{
    switch (tw_test_random(seed, 5)) {
    case 0:
        return TW_NULL;
    case 1:
        return TW_REAL((double)tw_test_random(seed, 1000) / 7 - 50);
    case 2:
        return TW_STRING(tw_names_printf(tw_state_builder_names(builder), "text %u",
                                         (unsigned)tw_test_random(seed, 50)));
    case 3:
        return TW_INTEGER((int64_t)tw_test_random(seed, UINT64_MAX));
    default:
        return TW_INTEGER((int64_t)tw_test_random(seed, 4));
    }
}

/* The rules of tw_state_set(), on a list whose last interval is open. */
static void set_plain(tw_interval_list *list, struct tw_interval next)
{
    struct tw_interval *open = tw_array_last(list);

    if (open->value.type == TW_VALUE_NULL && next.value.type == TW_VALUE_NULL)
        return;
    open->end_ns = next.start_ns;
    if (open->start_ns == next.start_ns)
        *open = next;
    else
        assert_true(tw_array_push(list, next));
}

/* Gaps of every order of magnitude, in bursts; the first attribute is by far the busiest. */
static void add_changes(struct history *history, struct tw_state_builder *builder, uint64_t seed)
{
    uint64_t magnitudes = 2 + tw_test_random(&seed, 30);

    for (size_t i = 0; i < CHANGES; i++) {
        size_t which = tw_test_random(&seed, 1 + tw_test_random(&seed, ATTRS - 1));
        uint64_t magnitude = tw_test_random(&seed, 1 + tw_test_random(&seed, magnitudes));
        struct tw_interval next = { .value = random_value(&seed, builder) };

        if (next.value.type != TW_VALUE_NULL)
            next.detail = (struct tw_detail){ (uint32_t)tw_test_random(&seed, 3),
                                              (uint32_t)tw_test_random(&seed, UINT32_MAX) };
        history->span.end_ns += (int64_t)tw_test_random(&seed, UINT64_C(2) << magnitude);
        next.start_ns = history->span.end_ns;
        tw_state_set(builder, history->attrs[which], next.start_ns, next.value, next.detail);
        set_plain(&history->plain[which], next);
    }
    history->span.end_ns++;
}

static struct history make_history(uint64_t seed, size_t budget_bytes)
{
    static const int64_t starts[] = { 0, -1000000, INT64_C(1700000000123456789), TW_TIME_MIN };
    int64_t start_ns = starts[seed % TW_ARRAY_LEN(starts)];
    struct history history = { .span = { start_ns, start_ns } };
    struct tw_budget budget = { .limit_bytes = budget_bytes };
    struct tw_path path = tw_test_path("state");
    struct tw_error err;
    struct tw_store *store = tw_store_create(path.text, NULL, &err);
    struct tw_state_builder *builder = store ? tw_state_builder_create(store, &budget, &err) : NULL;

    assert_ok(builder, &err);
    for (size_t i = 0; i < ATTRS; i++) {
        history.attrs[i] = tw_state_path(builder, TW_ROOT_ATTR, "Rows/%zu", i);
        assert_true(tw_array_push(&history.plain[i], (struct tw_interval){ .start_ns = start_ns }));
    }
    add_changes(&history, builder, seed);
    for (size_t i = 0; i < ATTRS; i++)
        tw_array_last(&history.plain[i])->end_ns = history.span.end_ns;
    assert_ok(tw_state_close(builder, history.span, &err) && tw_store_commit(store, &err), &err);
    tw_state_builder_destroy(builder);
    tw_store_close(store);
    assert_int_equal(budget.used_bytes, 0);
    assert_ok(history.store = tw_store_open(path.text, &err), &err);
    assert_ok(history.state = tw_state_open(history.store, &err), &err);
    return history;
}

static void free_history(struct history *history)
{
    for (size_t i = 0; i < ATTRS; i++)
        free(history->plain[i].items);
    tw_state_destroy(history->state);
    tw_store_close(history->store);
}

static void assert_same(const struct tw_interval *got, const struct tw_interval *expected)
{
    assert_int_equal(got->start_ns, expected->start_ns);
    assert_int_equal(got->end_ns, expected->end_ns);
    assert_int_equal(got->value.type, expected->value.type);
    assert_int_equal(tw_value_pack(got->value), tw_value_pack(expected->value));
    assert_memory_equal(&got->detail, &expected->detail, sizeof got->detail);
}

/* Returns whether the row had to be thinned. */
static bool check_row(const struct history *history, size_t which, struct tw_range range,
                      uint32_t samples)
{
    const tw_interval_list *plain = &history->plain[which];
    int64_t step_ns = (range.end_ns - range.start_ns) / samples;
    tw_interval_list row = { 0 };
    size_t touching = 0, matched = 0;
    struct tw_error err;

    assert_ok(tw_state_row(history->state, history->attrs[which], range, samples, &row, &err),
              &err);
    for (size_t i = 0; i < plain->count; i++) {
        const struct tw_interval *interval = &plain->items[i];

        if (interval->start_ns > range.end_ns || interval->end_ns <= range.start_ns)
            continue;
        touching++;
        if (matched < row.count && row.items[matched].start_ns == interval->start_ns)
            assert_same(&row.items[matched++], interval);
        else
            assert_true(interval->end_ns - interval->start_ns <= step_ns);
    }
    assert_int_equal(matched, row.count);
    if (touching <= samples)
        assert_int_equal(row.count, touching);
    assert_in_range(row.count, 0, 2 * samples + 3);
    free(row.items);
    return matched < touching;
}

static void check_all_zoom_levels(size_t budget_bytes)
{
    static const uint32_t sample_counts[] = { 1, 7, 100, 2000 };
    size_t thinned = 0;

    for (uint64_t number = 0; number < SEEDS; number++) {
        struct history history = make_history(number, budget_bytes);
        uint64_t seed = number;

        for (int64_t width = 2 * (history.span.end_ns - history.span.start_ns); width; width /= 2) {
            for (size_t which = 0; which < ATTRS; which++) {
                const tw_interval_list *plain = &history.plain[which];
                int64_t edge_ns = plain->items[tw_test_random(&seed, plain->count)].start_ns;
                /* Ranges that begin or end exactly on a change, and others. */
                int64_t before_ns[] = { 0, width - 1,
                                        (int64_t)tw_test_random(&seed, (uint64_t)width) };
                int64_t from_ns = tw_time_clamp(edge_ns - before_ns[tw_test_random(&seed, 3)]);

                for (size_t i = 0; i < TW_ARRAY_LEN(sample_counts); i++)
                    thinned += check_row(&history, which,
                                         (struct tw_range){ from_ns, from_ns + width - 1 },
                                         sample_counts[i]);
            }
        }
        free_history(&history);
    }
    assert_true(thinned > 100);
}

static void rows_keep_their_promises_at_every_zoom_level(void **unused)
{
    (void)unused;
    check_all_zoom_levels(TW_MIB(64));
}

static void rows_keep_them_when_buffers_spill(void **unused)
{
    (void)unused;
    check_all_zoom_levels(2000);
}

static void an_instant_gives_its_interval_on_both_sides_of_each_change(void **unused)
{
    (void)unused;
    for (uint64_t seed = 0; seed < 4; seed++) {
        struct history history = make_history(seed, seed % 2 ? 2000 : TW_MIB(64));
        struct tw_interval got = { 0 };
        struct tw_error err;

        for (size_t which = 0; which < ATTRS; which++) {
            for (size_t i = 0; i < history.plain[which].count; i += 7) {
                const struct tw_interval *expected = &history.plain[which].items[i];
                tw_attr attr = history.attrs[which];

                assert_ok(tw_state_at(history.state, attr, expected->start_ns, &got, &err), &err);
                assert_same(&got, expected);
                assert_ok(tw_state_at(history.state, attr, expected->end_ns - 1, &got, &err), &err);
                assert_same(&got, expected);
            }
        }
        free_history(&history);
    }
}

static void a_cursor_gives_every_later_interval(void **unused)
{
    struct history history = make_history(2, 2000);
    const tw_interval_list *plain = &history.plain[0];
    struct tw_intervals cursor = { 0 };
    struct tw_interval got = { 0 };
    struct tw_error err;

    (void)unused;
    for (size_t first = 1; first < plain->count; first += plain->count / 5) {
        tw_intervals_seek(&cursor, history.state, history.attrs[0], plain->items[first].end_ns);
        for (size_t i = first; i < plain->count; i++) {
            assert_int_equal(tw_intervals_next(&cursor, &got, &err), TW_STEP_ITEM);
            assert_same(&got, &plain->items[i]);
        }
        assert_int_equal(tw_intervals_next(&cursor, &got, &err), TW_STEP_END);
    }
    tw_intervals_free(&cursor);
    free_history(&history);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rows_keep_their_promises_at_every_zoom_level),
        cmocka_unit_test(rows_keep_them_when_buffers_spill),
        cmocka_unit_test(an_instant_gives_its_interval_on_both_sides_of_each_change),
        cmocka_unit_test(a_cursor_gives_every_later_interval),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
