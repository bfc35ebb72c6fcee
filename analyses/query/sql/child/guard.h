/* Lets a connection do nothing but read its tables and compute. */
#pragma once

#include <sqlite3.h>
#include <stdint.h>

/* Sums that tell whose columns of time the statements prepared so far have named: each mention adds
 * a hash of its table. */
struct tw_sql_mentions {
    uint64_t ts, dur, sum;
};

/* Call it once the tables exist. It borrows `mentions` for good, and gives an SQLite result code.
 */
int tw_sql_guard(sqlite3 *db, struct tw_sql_mentions *mentions);
