#include "storage/catalog/version.h"

#include <unistd.h>

#include "base/os/files.h"
#include "storage/catalog/migrations.h"

enum { BUSY_TIMEOUT_MS = 5000 };

/* A connection that cannot write would leave behind the empty log that it makes. */
static int read_version(const char *path, bool has_log)
{
    sqlite3 *db = NULL;
    sqlite3_stmt *statement = NULL;
    int version = 0;

    if (sqlite3_open_v2(path, &db, SQLITE_OPEN_READWRITE, NULL) == SQLITE_OK &&
        sqlite3_db_config(db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, has_log, NULL) == SQLITE_OK &&
        sqlite3_busy_timeout(db, BUSY_TIMEOUT_MS) == SQLITE_OK &&
        sqlite3_prepare_v2(db, "PRAGMA user_version", -1, &statement, NULL) == SQLITE_OK &&
        sqlite3_step(statement) == SQLITE_ROW)
        version = sqlite3_column_int(statement, 0);
    sqlite3_finalize(statement);
    sqlite3_close(db);
    return version;
}

bool tw_check_catalog_version(const char *path, struct tw_error *err)
{
    struct tw_path log;

    if (!tw_path_format(&log, err, "%s-wal", path))
        return false;
    int version = read_version(path, access(log.text, F_OK) == 0);

    return version <= tw_catalog_migrations.count ||
           tw_fail(err, TW_ERR_UNSUPPORTED,
                   "'%s' has format version %d, from a newer Tracewell; this one reads up to %d",
                   path, version, tw_catalog_migrations.count);
}
