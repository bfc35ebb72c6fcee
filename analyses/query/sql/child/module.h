/* Presents the tables to SQLite as virtual ones. */
#pragma once

#include <sqlite3.h>

#include "analyses/common/tables/trace.h"

/* Borrows its arguments for good. When a table fails a statement, `failure` says why.
 * Gives an SQLite result code. */
int tw_sql_add_tables(sqlite3 *db, const tw_sql_traces *traces, struct tw_error *failure);
