/* Writes an ordinary SQLite database, with a table for each dataset. Use from one thread at a time.
 */
#pragma once

#include "analyses/query/export/export.h"

struct tw_database;

/* `path` is an empty file. It has no journal, so it is of no use until it is finished. */
struct tw_database *tw_database_create(const char *path, struct tw_error *err);
void tw_database_destroy(struct tw_database *database); /* Accepts NULL. */

/* Appends rows to a table, which the first call creates. After a failure, only destroy it. */
TW_NODISCARD bool tw_database_add(struct tw_database *database, const char *table,
                                  const struct tw_rowset *rows, struct tw_error *err);
TW_NODISCARD bool tw_database_finish(struct tw_database *database, struct tw_error *err);

/* Whether the file at `path` was made in this way. */
bool tw_is_exported_database(const char *path);
