#include "storage/catalog/statements.h"

#include <errno.h>
#include <stdio.h>

static bool fail_sqlite(const struct tw_catalog *catalog, struct tw_error *err)
{
    /* SQLite keeps no cause for a failed sync. */
    if (sqlite3_errcode(catalog->db) == SQLITE_IOERR && (errno == ENOSPC || errno == EDQUOT))
        return tw_fail_errno(err, TW_ERR_IO, "cannot write the catalog");
    return tw_fail(err, TW_ERR_IO, "cannot use the catalog: %s", sqlite3_errmsg(catalog->db));
}

/* Before the first statement after a transaction that did not sync. */
static bool resume_syncs(struct tw_catalog *catalog)
{
    if (!catalog->skips_syncs || !sqlite3_get_autocommit(catalog->db))
        return true;
    catalog->skips_syncs =
        sqlite3_exec(catalog->db, "PRAGMA synchronous = FULL", NULL, NULL, NULL) != SQLITE_OK;
    return !catalog->skips_syncs;
}

sqlite3_stmt *tw_catalog_prepare(struct tw_catalog *catalog, const char *sql,
                                 const char *const *values, struct tw_error *err)
{
    sqlite3_stmt *statement = NULL;

    if (!resume_syncs(catalog) ||
        sqlite3_prepare_v2(catalog->db, sql, -1, &statement, NULL) != SQLITE_OK) {
        fail_sqlite(catalog, err);
        return NULL;
    }
    for (int i = 0; values && values[i]; i++)
        sqlite3_bind_text(statement, i + 1, values[i], -1, SQLITE_STATIC);
    return statement;
}

enum tw_step tw_catalog_step(struct tw_catalog *catalog, sqlite3_stmt *statement,
                             struct tw_error *err)
{
    if (!statement)
        return TW_STEP_FAILED;
    errno = 0;
    int result = sqlite3_step(statement);

    if (result == SQLITE_DONE)
        return TW_STEP_END;
    for (int i = 0; result == SQLITE_ROW && i < sqlite3_column_count(statement); i++) {
        if (!sqlite3_column_text(statement, i))
            result = SQLITE_NOMEM;
    }
    if (result == SQLITE_ROW)
        return TW_STEP_ITEM;
    fail_sqlite(catalog, err);
    return TW_STEP_FAILED;
}

bool tw_catalog_run(struct tw_catalog *catalog, const char *sql, const char *const *values,
                    struct tw_error *err)
{
    sqlite3_stmt *statement = tw_catalog_prepare(catalog, sql, values, err);
    enum tw_step step = tw_catalog_step(catalog, statement, err);

    sqlite3_finalize(statement);
    return step != TW_STEP_FAILED;
}

bool tw_catalog_begin(struct tw_catalog *catalog, bool syncs, struct tw_error *err)
{
    bool ok = (syncs || tw_catalog_run(catalog, "PRAGMA synchronous = NORMAL", NULL, err)) &&
              tw_catalog_run(catalog, "BEGIN IMMEDIATE", NULL, err);

    catalog->skips_syncs |= !syncs;
    return ok;
}

bool tw_catalog_end(struct tw_catalog *catalog, bool ok, struct tw_error *err)
{
    if (ok && tw_catalog_run(catalog, "COMMIT", NULL, err))
        return true;
    sqlite3_exec(catalog->db, "ROLLBACK", NULL, NULL, NULL);
    return false;
}

bool tw_catalog_list_uuids(struct tw_catalog *catalog, const char *sql, const char *const *values,
                           tw_uuids *uuids, struct tw_error *err)
{
    sqlite3_stmt *rows = tw_catalog_prepare(catalog, sql, values, err);
    enum tw_step step;

    while ((step = tw_catalog_step(catalog, rows, err)) == TW_STEP_ITEM) {
        if (!tw_array_push(uuids, tw_column_uuid(rows, 0))) {
            tw_fail_memory(err);
            break;
        }
    }
    sqlite3_finalize(rows);
    return step == TW_STEP_END;
}

char *tw_column_text(sqlite3_stmt *statement, int column)
{
    return (char *)sqlite3_column_text(statement, column);
}

struct tw_uuid tw_column_uuid(sqlite3_stmt *statement, int column)
{
    struct tw_uuid uuid;

    snprintf(uuid.text, sizeof uuid.text, "%s", tw_column_text(statement, column));
    return uuid;
}

bool tw_column_path(const struct tw_catalog *catalog, sqlite3_stmt *statement, int column,
                    struct tw_path *path, struct tw_error *err)
{
    const char *stored = tw_column_text(statement, column);

    return tw_path_format(path, err, "%s%s", stored[0] == '/' ? "" : catalog->home.text, stored);
}
