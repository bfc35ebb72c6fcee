/* Holds the rows of a result until it is whole: a few in memory, and the rest in a scratch file.
 * Only then is it known that the query succeeded, and what types its columns have. */
#pragma once

#include "analyses/query/sql/query.h"
#include "base/parquet/writer.h"

struct tw_rowset_column {
    char *name; /* UTF-8, and like no other in any case: a repeated one gets ":1", ":2"... */
    enum tw_parquet_type type; /* The narrowest that holds its values and its declared type. */
    bool has_large_integer;    /* One that a real would round. */
};

/* Start with only the first three members set. */
struct tw_rowset {
    const char *scratch_folder;
    int64_t most_mib;   /* Of the rows, or 0 for no limit. */
    const char *source; /* If set, the value of a first column of that name, which is added. */

    TW_ARRAY(struct tw_rowset_column) columns;
    struct tw_buffer declared; /* As in TW_SQL_TYPES, or empty. */
    struct tw_buffer rows;
    bool has_file;
    int file;
    uint64_t file_bytes;
};

void tw_rowset_free(struct tw_rowset *rowset);

/* The sink that fills it. */
struct tw_sql_sink tw_rowset_sink(struct tw_rowset *rowset);

/* Makes a column's type at least this wide. */
void tw_rowset_widen(struct tw_rowset_column *column, enum tw_parquet_type type);

/* Gives the columns and the rows to another sink. */
TW_NODISCARD bool tw_rowset_replay(const struct tw_rowset *rowset, const struct tw_sql_sink *sink,
                                   struct tw_error *err);

TW_NODISCARD bool tw_rowset_write_csv(const struct tw_rowset *rowset, struct tw_byte_sink out,
                                      struct tw_error *err);
TW_NODISCARD bool tw_rowset_write_parquet(const struct tw_rowset *rowset, struct tw_str note,
                                          struct tw_byte_sink out, struct tw_error *err);
