/* Writing series: with leaves that wait for help, within a budget, and to a disk that fills. */
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/os/syncer.h"
#include "storage/series/series.h"
#include "tests/unit/support.h"

enum { SERIES = 40, RECORDS = 400000 }; /* More leaves than can wait. */

struct fixture {
    struct tw_budget budget;
    struct tw_series_writer writer;
    struct tw_series series[SERIES];
    tw_block_id roots[SERIES];
    size_t most_used_bytes;
    atomic_bool is_done;
};

/* Each series has a sequence of its own. A few lengths and values are too wide for a slot. */
static struct tw_record next_record(uint64_t *seed, int64_t start_ns)
{
    uint64_t limit = tw_test_random(seed, 100) ? 5000 : UINT64_C(1) << 40;
    struct tw_record record = { start_ns, start_ns + (int64_t)tw_test_random(seed, limit) };

    record.payload.value = tw_test_random(seed, tw_test_random(seed, 100) ? 400 : UINT64_MAX);
    record.payload.first = (uint32_t)tw_test_random(seed, UINT32_MAX);
    record.payload.tag = (uint32_t)tw_test_random(seed, TW_RECORD_TAGS);
    return record;
}

static void *help(void *argument)
{
    struct fixture *test = argument;

    while (!atomic_load(&test->is_done))
        tw_series_writer_help(&test->writer);
    return NULL;
}

static void add_records(struct fixture *test)
{
    uint64_t seeds[SERIES];

    for (size_t i = 0; i < SERIES; i++)
        seeds[i] = i;
    for (size_t i = 0; i < RECORDS; i++) {
        struct tw_series *series = &test->series[i % SERIES];
        struct tw_record record = next_record(&seeds[i % SERIES], series->end_ns);

        tw_series_add(&test->writer, series, record.end_ns, &record.payload);
        test->most_used_bytes = TW_MAX(test->most_used_bytes, test->budget.used_bytes);
        if (i == RECORDS / 2 + 7) {
            for (size_t each = 0; each < SERIES; each++)
                tw_series_spill(&test->writer, &test->series[each]);
        }
    }
}

static void write_all(struct fixture *test, size_t budget_bytes, size_t helper_count)
{
    pthread_t helpers[2];
    struct tw_error err;

    test->budget.limit_bytes = budget_bytes;
    test->writer = (struct tw_series_writer){ .budget = &test->budget };
    assert_ok(test->writer.store = tw_store_create(tw_test_path("series").text, NULL, &err), &err);
    assert_ok(tw_series_writer_defer(&test->writer, &err), &err);
    for (size_t i = 0; i < helper_count; i++)
        assert_int_equal(pthread_create(&helpers[i], NULL, help, test), 0);
    add_records(test);
    for (size_t i = 0; i < SERIES; i++) {
        test->roots[i] = tw_series_finish(&test->writer, &test->series[i]);
        tw_series_free(&test->writer, &test->series[i]);
    }
    atomic_store(&test->is_done, true);
    for (size_t i = 0; i < helper_count; i++)
        pthread_join(helpers[i], NULL);
    tw_series_writer_free(&test->writer);
    assert_int_equal(test->budget.used_bytes, 0);
}

static void check_records(struct fixture *test, unsigned min_tier)
{
    struct tw_series_cursor cursor = { 0 };
    const struct tw_record *got = NULL;
    struct tw_error err;

    for (uint64_t i = 0, seed = 0; i < SERIES; seed = ++i) {
        struct tw_record wanted = { 0 };

        tw_series_seek(&cursor, test->writer.store, test->roots[i],
                       (struct tw_series_filter){ INT64_MIN, min_tier });
        for (size_t left = RECORDS / SERIES; left; left--) {
            wanted = next_record(&seed, wanted.end_ns);
            if (tw_tier(wanted.start_ns, wanted.end_ns) < min_tier)
                continue;
            assert_true(tw_series_next(&cursor, &got, &err) == TW_STEP_ITEM);
            assert_true(got->start_ns == wanted.start_ns && got->end_ns == wanted.end_ns &&
                        got->payload.value == wanted.payload.value &&
                        got->payload.first == wanted.payload.first &&
                        got->payload.tag == wanted.payload.tag);
        }
        assert_int_equal(tw_series_next(&cursor, &got, &err), TW_STEP_END);
    }
    tw_series_cursor_free(&cursor);
}

/* Returns the most that the budget was charged. */
static size_t check_writing(size_t budget_bytes, size_t helper_count)
{
    struct fixture test = { 0 };

    write_all(&test, budget_bytes, helper_count);
    assert_ok(!test.writer.err.code, &test.writer.err);
    check_records(&test, 0);
    check_records(&test, 20);
    check_records(&test, 39);
    tw_store_close(test.writer.store);
    return test.most_used_bytes;
}

static void records_come_back_whoever_writes_their_leaves(void **unused)
{
    (void)unused;
    for (size_t helper_count = 0; helper_count <= 2; helper_count++)
        check_writing(TW_MIB(64), helper_count);
}

static void buffers_stop_growing_at_the_budget(void **unused)
{
    (void)unused;
    assert_true(check_writing(TW_MIB(64), 0) > TW_KIB(300));
    assert_true(check_writing(TW_KIB(16), 0) < TW_KIB(150));
    check_writing(TW_KIB(16), 1);
}

static void a_failure_to_write_a_waiting_leaf_is_reported(void **unused)
{
    struct rlimit before;

    (void)unused;
    signal(SIGXFSZ, SIG_IGN);
    assert_int_equal(getrlimit(RLIMIT_FSIZE, &before), 0);
    for (size_t helper_count = 0; helper_count <= 1; helper_count++) {
        struct fixture test = { 0 };

        assert_int_equal(setrlimit(RLIMIT_FSIZE, &(struct rlimit){ TW_MIB(1), before.rlim_max }),
                         0);
        write_all(&test, TW_MIB(64), helper_count);
        assert_int_equal(setrlimit(RLIMIT_FSIZE, &before), 0);
        assert_int_equal(test.writer.err.code, TW_ERR_IO);
        assert_false(tw_store_commit(test.writer.store, &test.writer.err));
        tw_store_close(test.writer.store);
    }
}

static void a_failed_sync_in_the_background_is_not_forgotten(void **unused)
{
    struct tw_syncer syncer = { 0 };
    struct tw_error err;
    int file = tw_open_regular(tw_test_file("synced", TW_STR("bytes")).text, &err);

    (void)unused;
    assert_true(tw_syncer_start(&syncer, file) && tw_syncer_wait(&syncer));
    assert_true(tw_syncer_start(&syncer, -1));
    while (!tw_syncer_start(&syncer, file))
        continue;
    assert_false(tw_syncer_wait(&syncer));
    assert_int_equal(errno, EBADF);
    close(file);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(records_come_back_whoever_writes_their_leaves),
        cmocka_unit_test(buffers_stop_growing_at_the_budget),
        cmocka_unit_test(a_failure_to_write_a_waiting_leaf_is_reported),
        cmocka_unit_test(a_failed_sync_in_the_background_is_not_forgotten),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
