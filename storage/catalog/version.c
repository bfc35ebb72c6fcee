#include "storage/catalog/version.h"

#include <unistd.h>

#include "base/os/files.h"
#include "storage/catalog/migrations.h"

enum { BUSY_TIMEOUT_MS = 5000 };

bool tw_check_catalog_version(const char *path, struct tw_error *err)
{
    struct tw_path log;
    sqlite3 *db = NULL;
    int version;

    if (!tw_path_format(&log, err, "%s-wal", path))
        return false;
    /* A read-only connection would create an empty write-ahead log and leave it behind. A log that
     * was there before must stay as it is. */
    bool has_log = access(log.text, F_OK) == 0;
    bool is_open =
        sqlite3_open_v2(path, &db, SQLITE_OPEN_READWRITE, NULL) == SQLITE_OK &&
        sqlite3_db_config(db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, has_log, NULL) == SQLITE_OK &&
        sqlite3_busy_timeout(db, BUSY_TIMEOUT_MS) == SQLITE_OK;
    bool ok = !is_open || tw_migrations_read_version(db, &tw_catalog_migrations, &version, err) ||
              err->code == TW_ERR_IO;

    sqlite3_close(db);
    return ok;
}
