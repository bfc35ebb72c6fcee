/* What goes to a store's file without SQLite, held against SQLite and what was appended. */
#include <fcntl.h>
#include <sqlite3.h>
#include <unistd.h>

#include "storage/store/btree_reader.h"
#include "storage/store/btree_writer.h"
#include "storage/store/pages.h"
#include "storage/store/store.h"
#include "tests/unit/support.h"

enum { LONG_BYTES = 3 * TW_PAGE_BYTES };

#define EVERY_SIZE SIZE_MAX

static char noise[LONG_BYTES + 1000];

/* Blocks of one size come in runs, so that leaves hold from one to over a thousand. */
static struct tw_str contents_of(tw_block_id id, size_t usual_bytes)
{
    static const size_t sizes[] = { 0, 3, 100, 700, TW_SMALL_BLOCK_BYTES };
    size_t size = usual_bytes ? usual_bytes : sizes[id / 1500 % TW_ARRAY_LEN(sizes)];

    if (usual_bytes == EVERY_SIZE) /* Around each size at which SQLite divides a record anew. */
        size = (size_t[]){ 0, TW_PAGE_BYTES - 100, 2 * TW_PAGE_BYTES - 100,
                           TW_PAGE_BYTES + 1950 }[id % 4] +
               id / 4;
    return (struct tw_str){ noise + id % 1000, id % 2000 == 0 ? LONG_BYTES : size };
}

static struct tw_path write_store(const char *name, tw_block_id count, size_t usual_bytes)
{
    struct tw_path path = tw_test_path(name);
    struct tw_error err;
    struct tw_store *store = tw_store_create(path.text, NULL, &err);
    struct tw_buffer copy = { 0 };
    uint64_t seed = 1;

    assert_ok(store, &err);
    for (size_t i = 0; i < sizeof noise; i++)
        noise[i] = (char)tw_test_random(&seed, 256);
    for (tw_block_id id = 1; id <= count; id++) {
        tw_block_id earlier = id % 2 ? id : 1 + (tw_block_id)tw_test_random(&seed, id);

        assert_int_equal(tw_store_append(store, contents_of(id, usual_bytes), &err), id);
        if (id % 37)
            continue;
        assert_ok(tw_store_read(store, earlier, &copy, &err), &err);
        assert_true(tw_str_equal(tw_buffer_str(&copy), contents_of(earlier, usual_bytes)));
    }
    assert_false(tw_store_read(store, count + 1, &copy, &err));
    tw_buffer_free(&copy);
    assert_ok(tw_store_commit(store, &err), &err);
    tw_store_close(store);
    return path;
}

static sqlite3_stmt *query(const char *path, const char *sql)
{
    sqlite3 *db;
    sqlite3_stmt *rows;

    assert_int_equal(sqlite3_open(path, &db), SQLITE_OK);
    assert_int_equal(sqlite3_prepare_v2(db, sql, -1, &rows, NULL), SQLITE_OK);
    sqlite3_close_v2(db); /* It lasts as long as the statement. */
    return rows;
}

static void check_by_sqlite(const char *path, tw_block_id count, size_t usual_bytes)
{
    sqlite3_stmt *rows = query(path, "SELECT id, bytes FROM blocks");

    for (tw_block_id id = 1; id <= count; id++) {
        struct tw_str wanted = contents_of(id, usual_bytes);

        assert_int_equal(sqlite3_step(rows), SQLITE_ROW);
        assert_int_equal(sqlite3_column_int(rows, 0), id);
        assert_int_equal(sqlite3_column_bytes(rows, 1), wanted.size);
        assert_memory_equal(sqlite3_column_blob(rows, 1), wanted.data, wanted.size);
    }
    assert_int_equal(sqlite3_step(rows), SQLITE_DONE);
    sqlite3_finalize(rows);
}

/* In order, backwards in strides, and then at random. */
static void check_by_reader(const char *path, tw_block_id count, size_t usual_bytes)
{
    int fd = open(path, O_RDONLY);
    struct tw_btree_reader *reader = tw_btree_reader_create(fd);
    struct tw_buffer found = { 0 };
    int64_t checksum;
    uint64_t seed = 2;

    for (tw_block_id turn = 1; turn <= 3 * count; turn++) {
        tw_block_id id = turn <= count       ? turn
                         : turn <= 2 * count ? count - turn * 19 % count
                                             : 1 + (tw_block_id)tw_test_random(&seed, count);

        assert_true(tw_btree_reader_find(reader, fd, id, &found, &checksum));
        assert_true(tw_str_equal(tw_buffer_str(&found), contents_of(id, usual_bytes)));
    }
    assert_false(tw_btree_reader_find(reader, fd, TW_NO_BLOCK, &found, &checksum));
    assert_false(tw_btree_reader_find(reader, fd, count + 1, &found, &checksum));
    assert_false(tw_btree_reader_find(reader, fd, UINT32_MAX, &found, &checksum));
    tw_btree_reader_destroy(reader);
    tw_buffer_free(&found);
    close(fd);
}

static void check_blocks(const char *name, tw_block_id count, size_t usual_bytes)
{
    struct tw_path path = write_store(name, count, usual_bytes);
    sqlite3_stmt *verdict = query(path.text, "PRAGMA integrity_check");

    assert_int_equal(sqlite3_step(verdict), SQLITE_ROW);
    assert_string_equal(sqlite3_column_text(verdict, 0), "ok");
    sqlite3_finalize(verdict);
    check_by_sqlite(path.text, count, usual_bytes);
    check_by_reader(path.text, count, usual_bytes);
}

static void blocks_come_back_from_trees_of_every_height(void **state)
{
    (void)state;
    check_blocks("no block", 0, 50);
    check_blocks("one leaf", 3, 50);
    check_blocks("one level", 9000, 0);
    check_blocks("two levels", 2500, TW_PAGE_BYTES / 2 + 1);
}

static void blocks_of_any_size_come_back(void **state)
{
    (void)state;
    check_blocks("every size", 600, EVERY_SIZE);
}

/* A hole in the file stands for the first gibibyte of blocks. */
static void the_page_that_sqlite_keeps_for_locks_is_left_out(void **state)
{
    enum { COUNT = 8, LOCKS_AT = 1 << 30 };
    static const char zeros[TW_PAGE_BYTES];
    char page[TW_PAGE_BYTES];

    (void)state;
    for (off_t pages_before = 0; pages_before < 5; pages_before++) {
        struct tw_path path = write_store("large", 0, 0);
        int fd = open(path.text, O_RDWR);

        assert_int_equal(ftruncate(fd, LOCKS_AT - pages_before * TW_PAGE_BYTES), 0);
        struct tw_btree_writer *writer = tw_btree_writer_create(fd);

        for (tw_block_id id = 1; id <= COUNT; id++)
            assert_true(tw_btree_writer_add(writer, id, 0, contents_of(id, LONG_BYTES)));
        assert_true(tw_btree_writer_finish(writer));
        tw_btree_writer_destroy(writer);
        assert_int_equal(pread(fd, page, sizeof page, LOCKS_AT), sizeof page);
        assert_memory_equal(page, zeros, sizeof page);
        close(fd);
        check_by_sqlite(path.text, COUNT, LONG_BYTES);
        check_by_reader(path.text, COUNT, LONG_BYTES);
    }
}

static void damage_to_a_page_never_leads_out_of_the_file(void **state)
{
    enum { COUNT = 200, DAMAGED_PAGES = 6 };
    int fd = open(write_store("damaged", COUNT, 300).text, O_RDWR);
    uint64_t seed = 3;

    (void)state;
    for (int turn = 0; turn < 1000; turn++) {
        uint64_t within = tw_test_random(&seed, 40);
        off_t at = (off_t)(TW_PAGE_BYTES * (1 + tw_test_random(&seed, DAMAGED_PAGES)) +
                           (turn % 2 ? within : TW_PAGE_BYTES - 1 - within));
        char before;

        assert_int_equal(pread(fd, &before, 1, at), 1);
        assert_int_equal(pwrite(fd, &noise[turn], 1, at), 1);
        struct tw_btree_reader *reader = tw_btree_reader_create(fd);
        struct tw_buffer found = { 0 };
        int64_t checksum;

        for (tw_block_id id = 1; id <= COUNT; id++) {
            if (tw_btree_reader_find(reader, fd, id, &found, &checksum))
                assert_in_range(found.size, 0, (1 + DAMAGED_PAGES) * TW_PAGE_BYTES);
        }
        tw_buffer_free(&found);
        tw_btree_reader_destroy(reader);
        assert_int_equal(pwrite(fd, &before, 1, at), 1);
    }
    close(fd);
}

/* Preparing these sets what a build's options would, and writes nothing. */
static int change_defaults(sqlite3 *db)
{
    static const char *const pragmas[] = { "PRAGMA page_size = 1024", "PRAGMA auto_vacuum = FULL" };

    for (size_t i = 0; i < TW_ARRAY_LEN(pragmas); i++) {
        sqlite3_stmt *statement = NULL;

        sqlite3_prepare_v2(db, pragmas[i], -1, &statement, NULL);
        sqlite3_finalize(statement);
    }
    return SQLITE_OK;
}

static void the_defaults_of_sqlite_do_not_change_the_file(void **state)
{
    (void)state;
    assert_int_equal(sqlite3_auto_extension((void (*)(void))change_defaults), SQLITE_OK);
    check_blocks("defaults", 100, 0);
    sqlite3_reset_auto_extension();
}

static bool opens_with_id(const char *name, const char *pragma, struct tw_error *err)
{
    struct tw_path path = write_store(name, 3, 50);
    sqlite3_stmt *change = query(path.text, pragma);

    assert_int_equal(sqlite3_step(change), SQLITE_DONE);
    sqlite3_finalize(change);
    struct tw_store *store = tw_store_open(path.text, err);
    bool is_open = store;

    tw_store_close(store);
    return is_open;
}

static void a_file_of_another_application_is_corrupt_and_one_of_none_opens(void **state)
{
    struct tw_error err;

    (void)state;
    assert_ok(opens_with_id("no id", "PRAGMA application_id = 0", &err), &err);
    assert_false(opens_with_id("another id", "PRAGMA application_id = 7", &err));
    assert_int_equal(err.code, TW_ERR_CORRUPT);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(blocks_come_back_from_trees_of_every_height),
        cmocka_unit_test(blocks_of_any_size_come_back),
        cmocka_unit_test(the_page_that_sqlite_keeps_for_locks_is_left_out),
        cmocka_unit_test(damage_to_a_page_never_leads_out_of_the_file),
        cmocka_unit_test(the_defaults_of_sqlite_do_not_change_the_file),
        cmocka_unit_test(a_file_of_another_application_is_corrupt_and_one_of_none_opens),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
