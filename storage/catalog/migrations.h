/* Brings an SQLite file of user data up to date. Its version is `PRAGMA user_version`. */
#pragma once

#include <sqlite3.h>

#include "base/error.h"

/* Step n leads from version n to n + 1. Released steps never change; a new version adds one. */
struct tw_migrations {
    const char *const *steps;
    int count;
    int application_id; /* One of the steps sets it. Until then a file has 0. */
};

extern const struct tw_migrations tw_catalog_migrations;

/* Runs the missing steps in one transaction, so a failure or a crash leaves the old version whole.
 * A file of a later version fails with TW_ERR_UNSUPPORTED and is not written to. */
TW_NODISCARD bool tw_migrate(sqlite3 *db, const struct tw_migrations *migrations,
                             struct tw_error *err);

/* Reads how many steps `db` has had. Fails with TW_ERR_UNSUPPORTED if that is more than there are,
 * TW_ERR_CORRUPT if it has another application's id, and TW_ERR_IO if it cannot be read. */
TW_NODISCARD bool tw_migrations_read_version(sqlite3 *db, const struct tw_migrations *migrations,
                                             int *version, struct tw_error *err);
