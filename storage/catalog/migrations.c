#include "storage/catalog/migrations.h"

#include <stdio.h>

#define APPLICATION_ID 0x54576374 /* "TWct" in ASCII. */

static const char *const catalog_steps[] = {
    "CREATE TABLE traces (uuid TEXT NOT NULL UNIQUE, name TEXT NOT NULL, path TEXT NOT NULL,"
    "                     position INTEGER PRIMARY KEY);"
    "CREATE TABLE experiments (uuid TEXT NOT NULL UNIQUE, name TEXT NOT NULL,"
    "                          position INTEGER PRIMARY KEY);"
    "CREATE TABLE experiment_traces ("
    "    experiment TEXT NOT NULL REFERENCES experiments (uuid) ON DELETE CASCADE,"
    "    trace TEXT NOT NULL REFERENCES traces (uuid),"
    "    position INTEGER PRIMARY KEY, UNIQUE (experiment, trace));"
    "CREATE TABLE bookmarks ("
    "    experiment TEXT NOT NULL REFERENCES experiments (uuid) ON DELETE CASCADE,"
    "    uuid TEXT NOT NULL UNIQUE, name TEXT NOT NULL,"
    "    start_ns INTEGER NOT NULL, end_ns INTEGER NOT NULL, position INTEGER PRIMARY KEY);"
    "CREATE INDEX bookmarks_by_experiment ON bookmarks (experiment);"
    /* One of the whole server has no experiment. */
    "CREATE TABLE configurations ("
    "    experiment TEXT REFERENCES experiments (uuid) ON DELETE CASCADE,"
    "    uuid TEXT NOT NULL UNIQUE, type TEXT NOT NULL, name TEXT NOT NULL,"
    "    description TEXT NOT NULL, parent TEXT NOT NULL, parameters TEXT NOT NULL,"
    "    position INTEGER PRIMARY KEY);"
    "CREATE INDEX configurations_by_experiment ON configurations (experiment);",

    "CREATE TABLE tokens (name TEXT NOT NULL UNIQUE, role TEXT NOT NULL,"
    "                     sha256 TEXT NOT NULL UNIQUE, created TEXT NOT NULL,"
    "                     position INTEGER PRIMARY KEY);",

    /* Earlier traces have no fingerprint, and the folder that their path names. An experiment that
     * stores times keeps the axis that they are on. `given_uuids` outlives what they were given to,
     * so that none comes to stand for other recordings. */
    "PRAGMA application_id = 0x54576374;" /* APPLICATION_ID */
    "ALTER TABLE traces ADD COLUMN folder TEXT NOT NULL DEFAULT '';"
    "ALTER TABLE traces ADD COLUMN fingerprint TEXT NOT NULL DEFAULT '';"
    "ALTER TABLE experiments ADD COLUMN omits_time_base INTEGER NOT NULL DEFAULT 0;"
    "UPDATE experiments SET omits_time_base = 1"
    "    WHERE uuid IN (SELECT experiment FROM bookmarks UNION SELECT experiment FROM "
    "configurations);"
    "CREATE TABLE given_uuids (uuid TEXT PRIMARY KEY, contents TEXT NOT NULL) WITHOUT ROWID;"
    "INSERT INTO given_uuids SELECT uuid, '' FROM traces UNION SELECT uuid, '' FROM experiments;",

    "ALTER TABLE bookmarks ADD COLUMN note TEXT NOT NULL DEFAULT '';",

    /* The library. What is not known is '' or -1. */
    "ALTER TABLE traces ADD COLUMN added TEXT NOT NULL DEFAULT '';"
    "ALTER TABLE traces ADD COLUMN owner TEXT NOT NULL DEFAULT '';"
    "ALTER TABLE traces ADD COLUMN note TEXT NOT NULL DEFAULT '';"
    "ALTER TABLE traces ADD COLUMN bytes INTEGER NOT NULL DEFAULT -1;"
    "ALTER TABLE traces ADD COLUMN duration_ns INTEGER NOT NULL DEFAULT -1;"
    "ALTER TABLE traces ADD COLUMN events INTEGER NOT NULL DEFAULT -1;"
    "ALTER TABLE traces ADD COLUMN format TEXT NOT NULL DEFAULT '';"
    "ALTER TABLE traces ADD COLUMN error TEXT NOT NULL DEFAULT '';"
    "ALTER TABLE experiments ADD COLUMN added TEXT NOT NULL DEFAULT '';"
    "ALTER TABLE experiments ADD COLUMN owner TEXT NOT NULL DEFAULT '';"
    "ALTER TABLE experiments ADD COLUMN note TEXT NOT NULL DEFAULT '';"
    "CREATE TABLE tags (trace TEXT NOT NULL REFERENCES traces (uuid) ON DELETE CASCADE,"
    "                   name TEXT NOT NULL, PRIMARY KEY (trace, name)) WITHOUT ROWID;"
    "CREATE INDEX experiment_traces_by_trace ON experiment_traces (trace);",
};

const struct tw_migrations tw_catalog_migrations = { catalog_steps, TW_ARRAY_LEN(catalog_steps),
                                                     APPLICATION_ID };

static bool fail_sqlite(sqlite3 *db, struct tw_error *err)
{
    return tw_fail(err, TW_ERR_IO, "cannot open '%s': %s", sqlite3_db_filename(db, "main"),
                   sqlite3_errmsg(db));
}

static bool run(sqlite3 *db, const char *sql, struct tw_error *err)
{
    return sqlite3_exec(db, sql, NULL, NULL, NULL) == SQLITE_OK || fail_sqlite(db, err);
}

static bool read_pragma(sqlite3 *db, const char *sql, int *value, struct tw_error *err)
{
    sqlite3_stmt *statement = NULL;
    bool ok = (sqlite3_prepare_v2(db, sql, -1, &statement, NULL) == SQLITE_OK &&
               sqlite3_step(statement) == SQLITE_ROW) ||
              fail_sqlite(db, err);

    *value = ok ? sqlite3_column_int(statement, 0) : 0;
    sqlite3_finalize(statement);
    return ok;
}

bool tw_migrations_read_version(sqlite3 *db, const struct tw_migrations *migrations, int *version,
                                struct tw_error *err)
{
    int id;

    if (!read_pragma(db, "PRAGMA application_id", &id, err) ||
        !read_pragma(db, "PRAGMA user_version", version, err))
        return false;
    if (id && id != migrations->application_id)
        return tw_fail(err, TW_ERR_CORRUPT, "'%s' is a database of another application",
                       sqlite3_db_filename(db, "main"));
    if (*version > migrations->count || *version < 0)
        return tw_fail(
            err, TW_ERR_UNSUPPORTED,
            "'%s' has format version %d, from a newer Tracewell; this one reads up to %d",
            sqlite3_db_filename(db, "main"), *version, migrations->count);
    return true;
}

bool tw_migrate(sqlite3 *db, const struct tw_migrations *migrations, struct tw_error *err)
{
    char record_version[64];
    int version;

    if (!tw_migrations_read_version(db, migrations, &version, err))
        return false;
    if (version == migrations->count)
        return true;
    /* Another process may have migrated it before we got the lock. */
    bool ok = run(db, "BEGIN IMMEDIATE", err) &&
              tw_migrations_read_version(db, migrations, &version, err);

    for (; ok && version < migrations->count; version++)
        ok = run(db, migrations->steps[version], err);
    snprintf(record_version, sizeof record_version, "PRAGMA user_version = %d; COMMIT", version);
    if (ok && run(db, record_version, err))
        return true;
    sqlite3_exec(db, "ROLLBACK", NULL, NULL, NULL);
    return false;
}
