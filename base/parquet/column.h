/* One column of the row group that is being written. Its values gather in a page, and its pages
 * are held, compressed, until the group ends. */
#pragma once

#include <zstd.h>

#include "base/names.h"
#include "base/parquet/thrift.h"
#include "base/text/cell.h"

/* Each can hold the values of those before it. All are nullable. */
enum tw_parquet_type { TW_PARQUET_INTEGER, TW_PARQUET_REAL, TW_PARQUET_TEXT };

/* What the columns of a file share. */
struct tw_parquet_scratch {
    ZSTD_CCtx *zstd;
    struct tw_buffer plain, compressed;
};

enum { TW_PARQUET_KNOWN_INTEGERS = 256 };

/* Start with only `name` and `type` set. */
struct tw_parquet_column {
    struct tw_str name;
    enum tw_parquet_type type;

    struct {
        size_t null_count, value_count;
        struct tw_buffer nulls;  /* A byte for each row up to the last null, 1 if it is null. */
        struct tw_buffer values; /* Numbers, dictionary codes, or encoded strings. */
    } page;

    struct tw_parquet_chunk {
        uint64_t null_count, value_count, plain_bytes;
        bool has_empty;    /* Some row has the empty string, which every dictionary holds. */
        bool has_strings;  /* The dictionary is full, so the later pages do without. */
        bool lacks_bounds; /* It has a NaN. */
        struct tw_cell least, most;
    } chunk;
    struct tw_buffer pages;

    struct tw_names dictionary;
    tw_name last_code;
    /* Integers in a text column, such as thread ids, so that each is formatted once. */
    struct tw_parquet_known {
        int64_t value;
        tw_name code;
    } known[TW_PARQUET_KNOWN_INTEGERS];
    struct tw_buffer formatted;
    bool has_misfit; /* It was given a value that its type cannot hold. */
};

void tw_parquet_column_free(struct tw_parquet_column *column);

/* Adds `count` rows. Failures show when the page ends. */
void tw_parquet_put(struct tw_parquet_column *column, const struct tw_cell *cells, size_t count);

TW_NODISCARD bool tw_parquet_end_page(struct tw_parquet_column *column,
                                      struct tw_parquet_scratch *scratch, struct tw_error *err);

/* Appends the chunk, which will lie at `offset` in the file, to `out`, and its ColumnChunk to
 * `metadata`. Adds its uncompressed size to `plain_bytes`. The column then starts another. */
TW_NODISCARD bool tw_parquet_end_chunk(struct tw_parquet_column *column,
                                       struct tw_parquet_scratch *scratch, uint64_t offset,
                                       struct tw_buffer *out, struct tw_thrift *metadata,
                                       uint64_t *plain_bytes, struct tw_error *err);

/* Appends its SchemaElement. */
void tw_parquet_describe(const struct tw_parquet_column *column, struct tw_thrift *metadata);
