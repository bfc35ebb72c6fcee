/* Seeded segments in lists and their segment index, held against a plain array. */
#include "storage/segments/segment_index.h"
#include "storage/segments/segments_window.h"
#include "tests/unit/support.h"

enum { MAX_LISTS = 5, BURST = 20011 /* Segments between two long pauses. */ };

struct shape {
    size_t count, lists, keys;
    int64_t unit_ns;
    size_t crowd; /* So many segments in the middle start at one instant. */
    size_t phase; /* If set, each second stretch of so many segments has only one key. */
};

struct fixture {
    struct tw_store *store;
    struct tw_segment_list lists[MAX_LISTS];
    struct tw_segment_index index;
    struct tw_segment *plain; /* By start. A segment's value is its place here. */
    size_t count;
};

static const struct tw_segment_list *list_of(const void *fixture, size_t number)
{
    return &((const struct fixture *)fixture)->lists[number];
}

static int64_t make_segments(struct fixture *fixture, struct shape shape, uint64_t seed)
{
    int64_t now = -5000;
    int64_t longest_ns = 0;

    for (size_t i = 0; i < shape.count; i++) {
        int64_t length = (int64_t)tw_test_random(&seed, 1 << tw_test_random(&seed, 14));

        if (i <= shape.count / 8 || i >= shape.count / 8 + shape.crowd)
            now += (int64_t)tw_test_random(&seed, i % BURST ? 8 : 1 << 30);
        fixture->plain[i] = (struct tw_segment){
            now * shape.unit_ns, (now + length) * shape.unit_ns,
            (uint32_t)tw_test_random(&seed, shape.phase && i / shape.phase % 2 ? 1 : shape.keys),
            (uint32_t)tw_test_random(&seed, shape.lists), (int64_t)i
        };
        longest_ns = TW_MAX(longest_ns, length * shape.unit_ns);
    }
    return longest_ns;
}

static void build(struct fixture *fixture, struct shape shape)
{
    struct tw_error err;

    *fixture = (struct fixture){ .store = tw_store_create(tw_test_path("lists").text, NULL, &err),
                                 .plain = calloc(shape.count + 1, sizeof *fixture->plain),
                                 .count = shape.count };
    assert_ok(fixture->store && fixture->plain, &err);
    struct tw_segment_list_set set = { .store = fixture->store,
                                       .list_count = shape.lists,
                                       .stored_key_limit = shape.keys,
                                       .key_limit = shape.keys,
                                       .longest_ns = make_segments(fixture, shape, shape.count),
                                       .context = fixture,
                                       .list = list_of };
    struct tw_segment_list_writer *writer =
        tw_segment_list_writer_create(fixture->store, NULL, &err);

    assert_ok(writer, &err);
    for (size_t list = 0; list < shape.lists; list++) {
        for (size_t i = 0; i < shape.count; i++)
            assert_ok(fixture->plain[i].owner != list ||
                          tw_segment_list_add(writer, &fixture->plain[i], &err),
                      &err);
        assert_ok(tw_segment_list_finish(writer, &fixture->lists[list], &err), &err);
    }
    tw_segment_list_writer_destroy(writer);
    assert_ok(tw_segment_index_build(&set, fixture->store, "index", 2, NULL, &err), &err);
    assert_ok(tw_segment_index_open(&fixture->index, &set, fixture->store, "index", &err), &err);
}

static void assert_same_sums(const struct tw_sums *got, const struct tw_sums *expected)
{
    assert_int_equal(got->keys.count, expected->keys.count);
    for (size_t i = 0; i < expected->keys.count; i++) {
        const struct tw_sum *sum = tw_sums_find(got, expected->keys.items[i]);

        assert_non_null(sum);
        assert_memory_equal(sum, &expected->sums.items[i], sizeof *sum);
    }
}

struct spread {
    unsigned step_bits;
    uint64_t by_step[TW_DURATION_STEPS]; /* From one step up. */
    size_t read;
};

static bool spread_segments(struct tw_segment_scan *scan, const struct tw_segment *segments,
                            size_t count, struct tw_error *err)
{
    struct spread *spread = scan->context;

    (void)err;
    for (size_t i = 0; i < count; i++) {
        int64_t step = (segments[i].end_ns - segments[i].start_ns) >> spread->step_bits;

        spread->by_step[step] += step > 0;
    }
    spread->read += count;
    return true;
}

static bool spread_summary(void *context, const struct tw_summary *summary, struct tw_error *err)
{
    (void)err;
    for (size_t i = 0; i < summary->durations.count; i++)
        ((struct spread *)context)->by_step[summary->durations.items[i].step] +=
            summary->durations.items[i].count;
    return true;
}

/* Returns how many segments had to be read. */
static size_t check_range(const struct fixture *fixture, struct tw_range range)
{
    const struct tw_segment_list_set *set = &fixture->index.lists;
    struct spread spreads[2] = { { tw_duration_step_bits(set->longest_ns) },
                                 { tw_duration_step_bits(set->longest_ns) } };
    struct tw_segment_index_scan scan = { { range, INT64_MIN, NULL, spread_segments, &spreads[0] },
                                          spread_summary,
                                          fixture->count / 10 };
    struct tw_segment_list_query query = { fixture->store, range, TW_EDGES_WHOLE, set->key_limit,
                                           NULL };
    struct tw_sums sums[3] = { 0 };
    struct tw_error err;

    for (const struct tw_segment *each = fixture->plain; each < fixture->plain + fixture->count;
         each++) {
        struct tw_sum sum = tw_sum_of(each->start_ns, each->end_ns);

        if (each->start_ns > range.end_ns || each->end_ns < range.start_ns)
            continue;
        tw_sums_add(&sums[0], each->key, &sum);
        spread_segments(&(struct tw_segment_scan){ .context = &spreads[1] }, each, 1, &err);
    }
    assert_ok(tw_segment_index_sum(&fixture->index, range, NULL, &sums[1], &err), &err);
    for (size_t list = 0; list < set->list_count; list++)
        assert_ok(tw_segment_list_sum(&fixture->lists[list], &query, &sums[2], &err), &err);
    assert_same_sums(&sums[1], &sums[0]);
    assert_same_sums(&sums[2], &sums[0]);
    assert_ok(tw_segment_index_scan(&fixture->index, &scan, &err), &err);
    assert_memory_equal(spreads[0].by_step, spreads[1].by_step, sizeof spreads[0].by_step);
    for (size_t i = 0; i < TW_ARRAY_LEN(sums); i++)
        tw_sums_free(&sums[i]);
    return spreads[0].read;
}

/* A time at or beside the start of a segment, and often of a cell's first or last. */
static int64_t pick_time(const struct fixture *fixture, uint64_t *seed)
{
    const struct tw_segment_index *index = &fixture->index;
    struct tw_range starts = index->cells.items[tw_test_random(seed, index->cells.count)].starts;
    const int64_t times[] = { starts.start_ns, starts.end_ns,
                              fixture->plain[tw_test_random(seed, fixture->count)].start_ns };

    return times[tw_test_random(seed, 3)] + (int64_t)tw_test_random(seed, 3) - 1;
}

static void check_ranks(const struct fixture *fixture, uint64_t *seed)
{
    struct tw_segment_index_cursor cursor = { .index = &fixture->index };
    int64_t *place_of_rank = calloc(fixture->count + 1, sizeof *place_of_rank);
    bool *is_given = calloc(fixture->count + 1, sizeof *is_given);
    const struct tw_segment *segment;
    struct tw_error err;

    assert_true(place_of_rank && is_given);
    for (size_t rank = 0; rank < fixture->count; rank++) {
        assert_ok(tw_segment_index_next(&cursor, &segment, &err) == TW_STEP_ITEM, &err);
        assert_memory_equal(segment, &fixture->plain[segment->value], sizeof *segment);
        assert_true(segment->start_ns == fixture->plain[rank].start_ns &&
                    !is_given[segment->value]);
        is_given[segment->value] = true;
        place_of_rank[rank] = segment->value;
    }
    assert_int_equal(tw_segment_index_next(&cursor, &segment, &err), TW_STEP_END);
    for (size_t round = 0; fixture->count && round < 20; round++) {
        size_t rank = cursor.rank = tw_test_random(seed, fixture->count);
        int64_t ts_ns = pick_time(fixture, seed);

        assert_ok(tw_segment_index_next(&cursor, &segment, &err) == TW_STEP_ITEM, &err);
        assert_int_equal(segment->value, place_of_rank[rank]);
        for (rank = 0; rank < fixture->count && fixture->plain[rank].start_ns < ts_ns;)
            rank++;
        assert_ok(tw_segment_index_seek_time(&cursor, ts_ns, &err), &err);
        assert_int_equal(cursor.rank, rank);
    }
    tw_segment_index_cursor_free(&cursor);
    free(place_of_rank);
    free(is_given);
}

/* Returns how many segments were read for the middle third. */
static size_t check_shape(struct shape shape)
{
    struct fixture fixture;
    uint64_t seed = 7;

    build(&fixture, shape);
    assert_int_equal(tw_segment_index_count(&fixture.index), shape.count);
    check_range(&fixture, TW_ALL_TIME);
    for (size_t round = 0; shape.count && round < 20; round++) {
        int64_t a = pick_time(&fixture, &seed);
        int64_t b = round % 5 ? pick_time(&fixture, &seed) : a;

        check_range(&fixture, (struct tw_range){ TW_MIN(a, b), TW_MAX(a, b) });
    }
    check_ranks(&fixture, &seed);
    size_t read =
        check_range(&fixture, (struct tw_range){ fixture.plain[shape.count / 3].start_ns,
                                                 fixture.plain[shape.count * 2 / 3].start_ns });

    tw_segment_index_free(&fixture.index);
    tw_store_close(fixture.store);
    free(fixture.plain);
    return read;
}

static void no_segments_or_few_need_no_summary(void **state)
{
    (void)state;
    check_shape((struct shape){ 0, 2, 1, 1, 0 });
    check_shape((struct shape){ 1, 3, 1, 1, 0 });
    check_shape((struct shape){ 700, 2, 5, 1000, 0 });
}

static void a_range_reads_only_its_edges(void **state)
{
    (void)state;
    assert_in_range(check_shape((struct shape){ 300000, MAX_LISTS, 6, 1000, 0 }), 1, 50000);
}

static void many_keys_are_summed_without_summaries(void **state)
{
    (void)state;
    assert_in_range(check_shape((struct shape){ 30000, 1, 20000, 1, 0 }), 10000, 11000);
}

static void stretches_without_summaries_are_read_between_those_with_them(void **state)
{
    (void)state;
    struct shape shape = { 12 * (size_t)BURST, 3, 20000, 1, .phase = BURST };

    assert_in_range(check_shape(shape), 2 * BURST, 3 * BURST);
}

/* As in a list of wakeups where some threads wait very long. */
static void windows_grow_while_every_leaf_reaches_into_them(void **state)
{
    enum { COUNT = 600000 };
    struct tw_error err;
    struct fixture fixture = { .store = tw_store_create(tw_test_path("late").text, NULL, &err) };
    struct tw_segment_list_writer *writer =
        tw_segment_list_writer_create_plain(fixture.store, &err);
    struct tw_segment_list_set set = { fixture.store,  1, 1, 1, COUNT, .context = &fixture,
                                       .list = list_of };
    struct tw_window window = { 0 };
    size_t windows = 0, taken = 0;

    (void)state;
    for (int64_t end_ns = 0; end_ns < COUNT; end_ns++)
        assert_ok(
            tw_segment_list_add(
                writer, &(struct tw_segment){ end_ns % 100 ? end_ns : end_ns / 2, end_ns }, &err),
            &err);
    assert_ok(tw_segment_list_finish(writer, &fixture.lists[0], &err), &err);
    struct tw_window_reader reader = tw_window_reader_of(&set, NULL);
    size_t first_limit = reader.limit;

    for (; tw_window_read(&reader, &window, &err) == TW_STEP_ITEM; windows++)
        taken += window.segments.count;
    assert_int_equal(taken, COUNT);
    assert_true(reader.limit > first_limit && windows <= COUNT / first_limit);
    tw_window_free(&window);
    tw_segment_list_writer_destroy(writer);
    tw_store_close(fixture.store);
}

static void an_instant_with_more_than_fits_in_memory_is_ranked_too(void **state)
{
    (void)state;
    check_shape((struct shape){ 200000, 3, 40, 1, 150000 });
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_segments_or_few_need_no_summary),
        cmocka_unit_test(a_range_reads_only_its_edges),
        cmocka_unit_test(many_keys_are_summed_without_summaries),
        cmocka_unit_test(stretches_without_summaries_are_read_between_those_with_them),
        cmocka_unit_test(windows_grow_while_every_leaf_reaches_into_them),
        cmocka_unit_test(an_instant_with_more_than_fits_in_memory_is_ranked_too),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
