/* The constraints that SQLite hands down, applied to cells. SQLite checks every row again, so the
 * only duty here is never to drop one that it would keep, whatever it converts before comparing. */
#pragma once

#include <sqlite3.h>

#include "base/text/cell.h"

struct tw_sql_test {
    unsigned column;
    int operation;        /* SQLITE_INDEX_CONSTRAINT_... */
    struct tw_cell value; /* Text has a NUL after it. */
    bool has_key;         /* For an equality: cells that may equal the value have this `key`. */
    bool is_word;         /* The value is text that SQLite would not take for a number. */
    uint64_t key;
};

/* Borrows the text of `value`. */
struct tw_cell tw_sql_cell_of(sqlite3_value *value);

struct tw_sql_test tw_sql_test_of(unsigned column, int operation, struct tw_cell value);

/* Equal for the cells of a table that may be equal. */
uint64_t tw_sql_key(struct tw_cell cell);

/* The integer that SQLite would find equal to the cell. False if there is none. */
bool tw_sql_whole_number(struct tw_cell cell, int64_t *number);

bool tw_sql_may_hold(const struct tw_sql_test *test, struct tw_cell cell);

/* Narrows the bounds to the integers that may pass the test, less `offset`. For a number
 * inside the range of int64_t, they are exactly those that do. */
void tw_sql_narrow(const struct tw_sql_test *test, int64_t offset, int64_t *least, int64_t *most);
