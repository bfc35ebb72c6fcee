/* SQLite hands a table simple constraints and nothing else. To let scans do more, a statement is
 * rewritten to read custom scans (custom.h), whose added columns stand in for parts of it:
 *
 *     select name, sum(dur) from calls where fields ->> 'x' > 5 and ts < 9 group by name
 *     select name, sum(_q1_1) from _q1 as calls where _q1_0 ->> 'x' > 5 and 1 group by name
 *
 * SQLite still evaluates every expression, so they all keep their meaning. */
#pragma once

#include "analyses/query/sql/child/guard.h"

/* Returns a statement that gives the same rows as `original`, but maybe under other column names;
 * or `original` itself. The guard's `mentions` must be of `original` alone. */
sqlite3_stmt *tw_sql_rewrite(sqlite3_stmt *original, struct tw_sql_guard *guard);
