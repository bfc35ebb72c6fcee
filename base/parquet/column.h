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

/* A value as a page holds it: an integer, the bits of a real, or a code in the dictionary. */
struct tw_parquet_value {
    int64_t bits;
    bool is_null;
};

struct tw_parquet_column {
    struct tw_str name;
    enum tw_parquet_type type;
    bool has_lasting_text; /* Set it if a text's address always stands for the same bytes. */

    struct {
        size_t row_count, value_count;
        uint8_t *nulls;           /* For each row, 1 if it is null. */
        int64_t *values;          /* Of the others. */
        struct tw_buffer strings; /* In their place, if the chunk `has_strings`. */
    } page;
    size_t *text_bytes; /* Counts the text that all columns have taken since their pages began. */

    struct tw_parquet_chunk {
        uint64_t null_count, value_count, plain_bytes;
        bool has_empty;    /* Some row has the empty string, which every dictionary holds. */
        bool has_strings;  /* The dictionary is full, so the later pages do without. */
        bool lacks_bounds; /* It has a NaN. */
        struct tw_cell least, most;
    } chunk;
    struct tw_buffer pages;

    struct tw_names dictionary;
    struct tw_parquet_known *known; /* Of a text column. */
    struct tw_buffer formatted;
    bool has_misfit; /* It was given a value that its type cannot hold. */
};

/* Takes one with `name`, `type` and `text_bytes` set. Free it whatever the result. */
TW_NODISCARD bool tw_parquet_column_start(struct tw_parquet_column *column, size_t page_rows,
                                          struct tw_error *err);
void tw_parquet_column_free(struct tw_parquet_column *column);

/* For tw_parquet_put(). */
int64_t tw_parquet_convert(struct tw_parquet_column *column, const struct tw_cell *cell);

/* Adds a value that tw_parquet_put() gave in this row group, unless the chunk `has_strings`. */
static inline void tw_parquet_put_again(struct tw_parquet_column *column,
                                        struct tw_parquet_value value)
{
    const size_t count = column->page.value_count;

    column->page.values[count] = value.bits;
    column->page.value_count = count + !value.is_null;
    column->page.nulls[column->page.row_count++] = value.is_null;
}

/* Adds a row. A real column takes integers too, and a text column takes anything. Failures show
 * when the page ends. */
static inline struct tw_parquet_value tw_parquet_put(struct tw_parquet_column *column,
                                                     const struct tw_cell *cell)
{
    struct tw_parquet_value value = { cell->integer, cell->type == TW_CELL_NULL };

    if (column->type == TW_PARQUET_INTEGER)
        column->has_misfit |= cell->type > TW_CELL_INTEGER;
    else if (!value.is_null)
        value.bits = tw_parquet_convert(column, cell);
    tw_parquet_put_again(column, value);
    return value;
}

TW_NODISCARD bool tw_parquet_end_page(struct tw_parquet_column *column,
                                      struct tw_parquet_scratch *scratch, struct tw_error *err);

/* Appends the start of the chunk, which will lie at `offset` in the file, to `out`, and its
 * ColumnChunk to `metadata`. Adds its uncompressed size to `plain_bytes`. The rest is in `pages`,
 * which the caller writes and empties. */
TW_NODISCARD bool tw_parquet_end_chunk(struct tw_parquet_column *column,
                                       struct tw_parquet_scratch *scratch, uint64_t offset,
                                       struct tw_buffer *out, struct tw_thrift *metadata,
                                       uint64_t *plain_bytes, struct tw_error *err);

/* Appends its SchemaElement. */
void tw_parquet_describe(const struct tw_parquet_column *column, struct tw_thrift *metadata);
