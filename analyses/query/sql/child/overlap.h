/* SQLite hands a table constraints on columns, never on sums. So that "ts + dur > X" can seek, it
 * is rewritten to name a hidden column that holds the sum. */
#pragma once

#include "analyses/query/sql/child/guard.h"

/* Returns a statement that gives the same rows as `original`, but maybe under other column names;
 * or `original` itself. `mentions` are the guard's, and must be of `original` alone. */
sqlite3_stmt *tw_sql_rewrite_overlaps(sqlite3_stmt *original, struct tw_sql_mentions *mentions);
