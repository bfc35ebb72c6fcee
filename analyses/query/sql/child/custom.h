/* A custom scan: a table as one place in a statement reads it. It has more columns, which do part
 * of the statement's work. The rewriter makes it, and changes the statement to use them. */
#pragma once

#include "analyses/query/sql/child/scan.h"

/* Custom scans and their added columns have names that start so. */
#define TW_SQL_CUSTOM_PREFIX "_q"

enum tw_sql_added_kind {
    TW_SQL_ONE_FIELD, /* The column with only the member `field`; null if it has no such. */
    TW_SQL_TOP_KEY,   /* The column itself. Reading it tells the scan that the row is sorted. */
    TW_SQL_BUCKET,    /* `(column - origin) / width`, of a time. Only a grouped scan has these. */
    TW_SQL_ROW_COUNT, /* How many rows a group has. */
    /* Aggregates of an integer column over a group. */
    TW_SQL_COUNT,
    TW_SQL_SUM,
    TW_SQL_TOTAL,
    TW_SQL_MIN,
    TW_SQL_MAX,
    TW_SQL_VALUES, /* A blob of int64_t. */
};

struct tw_sql_added {
    enum tw_sql_added_kind kind;
    unsigned column; /* The table's own, from which it comes. */
    struct tw_str field;
    int64_t origin, width;
};

enum { TW_SQL_MAX_ADDED = 30 }; /* SQLite tells which columns are used only for the first 63. */

struct tw_sql_custom {
    struct tw_sql_relation *relation;
    unsigned number; /* In its name. */
    struct tw_sql_added added[TW_SQL_MAX_ADDED];
    struct tw_sql_bound bounds[TW_SQL_MAX_BOUNDS];
    unsigned added_count, bound_count;
    bool is_grouped; /* Each of its rows stands for a group: see groups.h. */

    /* With a TW_SQL_TOP_KEY: the statement keeps only so many rows, first by that. */
    size_t top_rows;
    bool is_descending;
};
