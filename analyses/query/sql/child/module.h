/* Presents the tables to SQLite as virtual ones. */
#pragma once

#include <sqlite3.h>

#include "analyses/query/sql/child/custom.h"

/* Borrows its arguments for good. When a table fails a statement, `failure` says why.
 * Gives an SQLite result code. */
int tw_sql_add_tables(sqlite3 *db, const tw_sql_traces *traces, struct tw_error *failure);

/* Once they are added: the one with this name, in any case; or NULL. */
struct tw_sql_relation *tw_sql_relation_named(struct tw_str name);

/* Adds a copy of a custom scan as a table. To the guard, that looks like a change of the schema. */
int tw_sql_add_custom(sqlite3 *db, const struct tw_sql_custom *custom);
