/* Functions that SQLite lacks: median(X), percentile(X, P), and the REGEXP operator. */
#pragma once

#include <sqlite3.h>

int tw_sql_add_functions(sqlite3 *db); /* Gives an SQLite result code. */
