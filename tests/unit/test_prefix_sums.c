/* Prefix sums and checkpoints, against plain sums of the same items. */
#include "storage/summaries/checkpoints.h"
#include "storage/summaries/prefix_sums.h"
#include "tests/unit/support.h"

enum { LISTS = 3, MOST_ITEMS = 5000, KEYS = 40 };

struct fixture {
    struct tw_store *store;
    struct tw_budget budget;
    struct tw_prefix_sums_writer writer;
    struct tw_prefix_sums_cursor cursor;
    struct tw_prefix_sums_item items[LISTS][MOST_ITEMS];
    int64_t totals[KEYS];
    size_t replayed;
    uint64_t seed;
    struct tw_error err;
};

static int set_up(void **state)
{
    struct fixture *f = *state = calloc(1, sizeof *f);

    assert_non_null(f);
    f->store = tw_store_create(tw_test_path("prefix sums").text, NULL, &f->err);
    assert_ok(f->store, &f->err);
    f->budget.limit_bytes = TW_MIB(1);
    f->writer = (struct tw_prefix_sums_writer){ .store = f->store, .budget = &f->budget };
    f->seed = 1;
    return 0;
}

static int tear_down(void **state)
{
    struct fixture *f = *state;

    tw_prefix_sums_cursor_free(&f->cursor);
    tw_prefix_sums_writer_free(&f->writer);
    tw_store_close(f->store);
    free(f);
    return 0;
}

/* Bursts, repeats and long pauses, in multiples of `unit`. */
static int64_t random_distance(struct fixture *f, int64_t unit)
{
    static const uint64_t limits[] = { 1, 3, 3, 50, 50, 50, 4000, 4000 };
    uint64_t limit = tw_test_random(&f->seed, 700) ? limits[tw_test_random(&f->seed, 8)] : 1U << 30;

    return unit * (int64_t)tw_test_random(&f->seed, limit);
}

static void make_items(struct fixture *f, struct tw_prefix_sums_item *items, size_t count,
                       int64_t now_ns, int64_t unit)
{
    for (size_t i = 0; i < count; i++) {
        int64_t amount = random_distance(f, unit);

        now_ns += random_distance(f, unit) + amount;
        items[i] = (struct tw_prefix_sums_item){
            now_ns, amount, (uint32_t)tw_test_random(&f->seed, UINT32_MAX) >> i / 160
        };
    }
}

static uint64_t plain_sum(const struct tw_prefix_sums_item *items, size_t count,
                          enum tw_prefix_sums_kind kind, int64_t ts_ns)
{
    uint64_t sum = 0;

    for (size_t i = 0; i < count; i++) {
        int64_t start_ns = items[i].end_ns - items[i].amount;

        if (items[i].end_ns <= ts_ns)
            sum += (uint64_t)items[i].amount;
        else if (kind == TW_PREFIX_SUMS_STRETCHES && start_ns < ts_ns)
            sum += (uint64_t)(ts_ns - start_ns);
    }
    return sum;
}

static void check_seek(struct fixture *f, const struct tw_prefix_sums_item *items, size_t count,
                       enum tw_prefix_sums_kind kind, int64_t ts_ns, size_t reads)
{
    struct tw_prefix_sums_item item;
    uint64_t sum;
    size_t at = 0;

    assert_ok(tw_prefix_sums_seek(&f->cursor, ts_ns, &sum, &f->err), &f->err);
    assert_int_equal(sum, plain_sum(items, count, kind, ts_ns));
    while (at < count && items[at].end_ns <= ts_ns)
        at++;
    for (; reads && at < count; reads--, at++) {
        assert_int_equal(tw_prefix_sums_next(&f->cursor, &item, &f->err), TW_STEP_ITEM);
        assert_int_equal(item.end_ns, items[at].end_ns);
        assert_int_equal(item.amount, items[at].amount);
        assert_int_equal(item.tag, items[at].tag);
    }
    if (reads)
        assert_int_equal(tw_prefix_sums_next(&f->cursor, &item, &f->err), TW_STEP_END);
}

static void check_prefix_sums(struct fixture *f, tw_block_id root,
                              const struct tw_prefix_sums_item *items, size_t count,
                              enum tw_prefix_sums_kind kind)
{
    assert_ok(tw_prefix_sums_writer_check(&f->writer, &f->err), &f->err);
    assert_ok(tw_prefix_sums_open(&f->cursor, tw_cached_store_of(f->store), root, &f->err),
              &f->err);
    check_seek(f, items, count, kind, TW_TIME_MIN - 1, SIZE_MAX);
    for (size_t i = 0; i < count; i += 1 + tw_test_random(&f->seed, 150)) {
        check_seek(f, items, count, kind, items[i].end_ns - items[i].amount / 2 - 1, 0);
        check_seek(f, items, count, kind, items[i].end_ns, 0);
    }
    for (size_t round = 0; count && round < 100; round++)
        check_seek(f, items, count, kind,
                   items[tw_test_random(&f->seed, count)].end_ns - (int64_t)round % 2, round % 4);
    check_seek(f, items, count, kind, TW_TIME_MAX, 1);
}

static void check_items(struct fixture *f, size_t count, enum tw_prefix_sums_kind kind)
{
    struct tw_prefix_sums_builder builder = { 0 };

    for (size_t i = 0; i < count; i++)
        tw_prefix_sums_add(&f->writer, &builder, f->items[0][i]);
    check_prefix_sums(f, tw_prefix_sums_finish(&f->writer, &builder, kind), f->items[0], count,
                      kind);
}

static void sums_are_exact_on_both_sides_of_every_page_size(void **state)
{
    static const size_t counts[] = { 0, 1, 2, 511, 512, 513, 1024, MOST_ITEMS };
    struct fixture *f = *state;

    for (size_t i = 0; i < TW_ARRAY_LEN(counts) * 4; i++) {
        make_items(f, f->items[0], counts[i / 4], i % 3 ? -77777 : INT64_C(1) << 60,
                   i & 1 ? 1000 : 1);
        check_items(f, counts[i / 4], i & 2 ? TW_PREFIX_SUMS_STRETCHES : TW_PREFIX_SUMS_INSTANTS);
    }
}

static void stretches_may_span_all_time(void **state)
{
    struct fixture *f = *state;

    f->items[0][0] = (struct tw_prefix_sums_item){ TW_TIME_MIN + 1, 1, 0 };
    f->items[0][1] =
        (struct tw_prefix_sums_item){ TW_TIME_MAX - 7, TW_TIME_MAX + (TW_TIME_MAX - 9), 1 };
    f->items[0][2] = (struct tw_prefix_sums_item){ TW_TIME_MAX, 3, UINT32_MAX };
    check_items(f, 3, TW_PREFIX_SUMS_STRETCHES);
}

static void ticks_count_one_each(void **state)
{
    struct fixture *f = *state;
    int64_t times[MOST_ITEMS];

    for (int64_t unit = 0; unit <= 1000; unit = unit * 999 + 1) {
        struct tw_prefix_sums_builder builder = { 0 };

        make_items(f, f->items[0], MOST_ITEMS, 5, unit);
        for (size_t i = 0; i < MOST_ITEMS; i++) {
            times[i] = f->items[0][i].end_ns;
            f->items[0][i] = (struct tw_prefix_sums_item){ times[i], 1, 0 };
        }
        for (size_t i = 0; i < MOST_ITEMS; i += TW_PREFIX_SUMS_PAGE_TICKS)
            tw_prefix_sums_add_ticks(&f->writer, &builder, times + i,
                                     TW_MIN(TW_PREFIX_SUMS_PAGE_TICKS, MOST_ITEMS - i));
        check_prefix_sums(f, tw_prefix_sums_finish(&f->writer, &builder, TW_PREFIX_SUMS_INSTANTS),
                          f->items[0], MOST_ITEMS, TW_PREFIX_SUMS_INSTANTS);
    }
}

static void spilling_bounds_memory_and_changes_no_answer(void **state)
{
    struct fixture *f = *state;
    struct tw_prefix_sums_builder builders[LISTS] = { 0 };

    f->budget.limit_bytes = 1000;
    for (size_t t = 0; t < LISTS; t++)
        make_items(f, f->items[t], MOST_ITEMS, 0, 1);
    for (size_t i = 0; i < MOST_ITEMS; i++) {
        for (size_t t = 0; t < LISTS; t++)
            tw_prefix_sums_add(&f->writer, &builders[t], f->items[t][i]);
        tw_prefix_sums_spill(&f->writer, builders, LISTS);
        assert_in_range(f->budget.used_bytes, 0, 3000);
    }
    for (size_t t = 0; t < LISTS; t++)
        check_prefix_sums(f,
                          tw_prefix_sums_finish(&f->writer, &builders[t], TW_PREFIX_SUMS_STRETCHES),
                          f->items[t], MOST_ITEMS, TW_PREFIX_SUMS_STRETCHES);
    assert_int_equal(f->budget.used_bytes, 0);
}

static void an_item_out_of_order_is_refused(void **state)
{
    struct fixture *f = *state;
    struct tw_prefix_sums_builder builder = { 0 };

    tw_prefix_sums_add(&f->writer, &builder, (struct tw_prefix_sums_item){ -5, 1, 0 });
    assert_true(tw_prefix_sums_writer_check(&f->writer, &f->err));
    tw_prefix_sums_add(&f->writer, &builder, (struct tw_prefix_sums_item){ -6, 1, 0 });
    assert_false(tw_prefix_sums_writer_check(&f->writer, &f->err));
    assert_int_equal(f->err.code, TW_ERR_ORDER);
    tw_prefix_sums_free(&f->writer, &builder);
}

static uint32_t key_at(int64_t rank)
{
    return (uint32_t)(rank * rank / 7 % TW_MIN(KEYS, 1 + rank / 1000));
}

static bool replay(void *context, int64_t from, int64_t to, struct tw_error *err)
{
    struct fixture *f = context;

    (void)err;
    for (int64_t rank = from; rank < to; rank++, f->replayed++)
        f->totals[key_at(rank)] += 1 + rank % 5;
    return true;
}

static void checkpoints_give_any_range_from_its_edges(void **state)
{
    enum { LENGTH = 60000, SPACING = 4096 };
    struct fixture *f = *state;
    struct tw_checkpoints_builder builder = { .store = f->store };
    int64_t expected[KEYS];

    tw_checkpoints_begin(&builder, 0);
    for (int64_t rank = 0; rank < LENGTH; rank++) {
        tw_checkpoints_add(&builder, key_at(rank), 1 + rank % 5, 1);
        if (tw_checkpoints_are_due(&builder))
            assert_ok(tw_checkpoints_note(&builder, rank + 1, &f->err), &f->err);
    }
    struct tw_checkpoints_query query = {
        f->store, tw_checkpoints_finish(&builder, LENGTH, &f->err), f->totals, KEYS, replay, f
    };

    tw_checkpoints_builder_free(&builder);
    for (int round = 0; round < 100; round++) {
        int64_t from = round % 5 ? (int64_t)tw_test_random(&f->seed, LENGTH) : round % 3 * SPACING;
        int64_t to = round % 7 ? from + (int64_t)tw_test_random(&f->seed, LENGTH - from) : LENGTH;

        memset(f->totals, 0, sizeof f->totals);
        replay(f, from, to, NULL);
        memcpy(expected, f->totals, sizeof expected);
        memset(f->totals, 0, sizeof f->totals);
        f->replayed = 0;
        assert_ok(tw_checkpoints_sum(&query, from, to, &f->err), &f->err);
        assert_memory_equal(f->totals, expected, sizeof expected);
        assert_in_range(f->replayed, 0, 2 * SPACING);
    }
}

/* Twice the cache's size goes through it, under two serials whose blocks have the same ids. */
static void the_cache_never_gives_a_block_that_was_overwritten(void **state)
{
    enum { BLOCKS = 1400, WORDS = 1500 };
    struct fixture *f = *state;
    struct tw_store *other = tw_store_create(tw_test_path("other").text, NULL, &f->err);
    struct tw_cached_store files[] = { tw_cached_store_of(f->store), tw_cached_store_of(other) };
    struct tw_buffer bytes = { 0 };
    uint64_t words[WORDS];

    assert_ok(other, &f->err);
    for (uint64_t round = 0; round < (uint64_t)8 * BLOCKS; round++) {
        bool is_new = round < (uint64_t)2 * BLOCKS;
        uint64_t number = is_new ? round : tw_test_random(&f->seed, (uint64_t)2 * BLOCKS);
        struct tw_str expected = { (const char *)words, sizeof words - number % 100 };

        for (size_t i = 0; i < WORDS; i++)
            words[i] = number;
        if (is_new)
            assert_ok(tw_store_append(files[number % 2].store, expected, &f->err), &f->err);
        assert_ok(tw_cached_read(files[number % 2], (tw_block_id)(number / 2 + 1), &bytes, &f->err),
                  &f->err);
        assert_true(tw_str_equal(tw_buffer_str(&bytes), expected));
    }
    tw_buffer_free(&bytes);
    tw_store_close(other);
}

int main(void)
{
#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)
    const struct CMUnitTest tests[] = {
        TEST(sums_are_exact_on_both_sides_of_every_page_size),
        TEST(stretches_may_span_all_time),
        TEST(ticks_count_one_each),
        TEST(spilling_bounds_memory_and_changes_no_answer),
        TEST(an_item_out_of_order_is_refused),
        TEST(checkpoints_give_any_range_from_its_edges),
        TEST(the_cache_never_gives_a_block_that_was_overwritten),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
