/* Lets a connection do nothing but read its tables and compute. */
#pragma once

#include <sqlite3.h>
#include <stdint.h>

/* Sums that tell whose columns of time the statements prepared so far have named: each mention adds
 * a hash of its table. */
struct tw_sql_mentions {
    uint64_t ts, dur, sum;
};

/* Whose statement is being prepared. */
enum tw_sql_author {
    TW_SQL_USER,
    TW_SQL_REWRITER, /* It may also call the functions that merge groups. */
    TW_SQL_MODULE,   /* It has no text of the user's, and may do anything. */
};

struct tw_sql_guard {
    enum tw_sql_author author;
    struct tw_sql_mentions mentions;
};

/* Call it once the tables exist. It borrows `guard` for good, and gives an SQLite result code.
 */
int tw_sql_guard(sqlite3 *db, struct tw_sql_guard *guard);
