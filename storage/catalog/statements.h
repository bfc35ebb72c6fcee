/* What the files of the catalog share: its connection, and running statements on it. */
#pragma once

#include <sqlite3.h>

#include "base/os/files.h"
#include "storage/catalog/catalog.h"

struct tw_catalog {
    sqlite3 *db;
    /* Its folder, with a last slash. Uploads in it are stored by relative paths, so it can move. */
    struct tw_path home;
    bool skips_syncs;
};

/* The text parameters of a statement. Those from the first NULL on are null. */
#define TW_BINDING(...) ((const char *const[]){ __VA_ARGS__, NULL })

sqlite3_stmt *tw_catalog_prepare(struct tw_catalog *catalog, const char *sql,
                                 const char *const *values, struct tw_error *err);

/* Accepts the NULL of a failed tw_catalog_prepare(). No column of a row may be null. */
enum tw_step tw_catalog_step(struct tw_catalog *catalog, sqlite3_stmt *statement,
                             struct tw_error *err);

TW_NODISCARD bool tw_catalog_run(struct tw_catalog *catalog, const char *sql,
                                 const char *const *values, struct tw_error *err);

/* Appends the first column of each row. */
TW_NODISCARD bool tw_catalog_list_uuids(struct tw_catalog *catalog, const char *sql,
                                        const char *const *values, tw_uuids *uuids,
                                        struct tw_error *err);

/* Starts a transaction that writes. One that does not sync reaches the disk with the next that
 * does, so only a power cut can lose it. */
TW_NODISCARD bool tw_catalog_begin(struct tw_catalog *catalog, bool syncs, struct tw_error *err);

/* Commits the transaction if `ok`, and otherwise rolls it back. */
TW_NODISCARD bool tw_catalog_end(struct tw_catalog *catalog, bool ok, struct tw_error *err);

char *tw_column_text(sqlite3_stmt *statement, int column);
struct tw_uuid tw_column_uuid(sqlite3_stmt *statement, int column);
TW_NODISCARD bool tw_column_path(const struct tw_catalog *catalog, sqlite3_stmt *statement,
                                 int column, struct tw_path *path, struct tw_error *err);
