#include "storage/catalog/migrations.h"
#include "tests/unit/support.h"

static const char *const steps[] = {
    "CREATE TABLE notes (text); INSERT INTO notes VALUES ('kept');",
    "ALTER TABLE notes ADD COLUMN stars DEFAULT 3;",
    "DELETE FROM notes; this is no SQL;",
};

static int64_t ask(sqlite3 *db, const char *query)
{
    sqlite3_stmt *statement;

    assert_int_equal(sqlite3_prepare_v2(db, query, -1, &statement, NULL), SQLITE_OK);
    assert_int_equal(sqlite3_step(statement), SQLITE_ROW);
    int64_t answer = sqlite3_column_int64(statement, 0);

    sqlite3_finalize(statement);
    return answer;
}

static int open_at_version_two(void **state)
{
    struct tw_error err;
    sqlite3 *db;

    assert_int_equal(sqlite3_open(tw_test_path("catalog").text, &db), SQLITE_OK);
    assert_ok(tw_migrate(db, &(struct tw_migrations){ steps, 1 }, &err), &err);
    assert_ok(tw_migrate(db, &(struct tw_migrations){ steps, 2 }, &err), &err);
    *state = db;
    return 0;
}

static int close_database(void **state)
{
    return sqlite3_close(*state);
}

static void an_older_file_gets_only_the_steps_it_lacks(void **state)
{
    assert_int_equal(ask(*state, "PRAGMA user_version"), 2);
    assert_int_equal(ask(*state, "SELECT sum(stars) FROM notes WHERE text = 'kept'"), 3);
}

static void a_step_that_fails_changes_nothing(void **state)
{
    struct tw_error err;

    assert_false(tw_migrate(*state, &(struct tw_migrations){ steps, 3 }, &err));
    an_older_file_gets_only_the_steps_it_lacks(state);
}

static void a_newer_file_is_refused_untouched(void **state)
{
    struct tw_error err;

    assert_false(tw_migrate(*state, &(struct tw_migrations){ steps, 1 }, &err));
    assert_non_null(strstr(err.message, "from a newer Tracewell"));
    an_older_file_gets_only_the_steps_it_lacks(state);
}

static void a_file_of_another_application_is_refused_untouched(void **state)
{
    struct tw_error err;

    assert_int_equal(sqlite3_exec(*state, "PRAGMA application_id = 7", NULL, NULL, NULL),
                     SQLITE_OK);
    assert_false(tw_migrate(*state, &tw_catalog_migrations, &err));
    assert_int_equal(err.code, TW_ERR_CORRUPT);
    an_older_file_gets_only_the_steps_it_lacks(state);
}

static void the_catalog_gets_its_application_id(void **state)
{
    struct tw_error err;
    sqlite3 *db;

    (void)state;
    assert_int_equal(sqlite3_open(":memory:", &db), SQLITE_OK);
    assert_ok(tw_migrate(db, &tw_catalog_migrations, &err), &err);
    assert_int_equal(ask(db, "PRAGMA application_id"), tw_catalog_migrations.application_id);
    sqlite3_close(db);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, open_at_version_two, close_database)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(an_older_file_gets_only_the_steps_it_lacks),
        TEST(a_step_that_fails_changes_nothing),
        TEST(a_newer_file_is_refused_untouched),
        TEST(a_file_of_another_application_is_refused_untouched),
        cmocka_unit_test(the_catalog_gets_its_application_id),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
