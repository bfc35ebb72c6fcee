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

/* The code of an integer, such as a thread's id, or of text with a key, found without its bytes. */
struct tw_parquet_known {
    uint64_t key;
    uint32_t size; /* 0 for an integer. */
    tw_name code;
};

enum { TW_PARQUET_KNOWN_BITS = 10 };

struct tw_parquet_column {
    struct tw_str name;
    enum tw_parquet_type type;

    struct {
        size_t row_count, value_count;
        uint8_t *nulls;           /* For each row, 1 if it is null. */
        int64_t *values;          /* Of the others. */
        struct tw_buffer strings; /* In their place, if the chunk `has_strings`. */
    } page;
    size_t *text_bytes; /* Counts the text that all columns have taken since their pages began. */

    struct tw_parquet_chunk {
        uint64_t null_count, value_count, plain_bytes;
        bool has_empty;    /* Some row has the empty string, whose code is 0. */
        tw_name empty_at;  /* Then: how many entries come before it in the file. */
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

/* For tw_parquet_value_of(). */
int64_t tw_parquet_convert(struct tw_parquet_column *column, const struct tw_cell *cell);

/* A real column takes integers too, and a text column takes anything. A `text_key` other than 0
 * must always stand for the same text of its size. Failures show when the page ends.
 *
 * The value holds until the row group ends. But if the chunk `has_strings`, it must be put next. */
static inline struct tw_parquet_value
tw_parquet_value_of(struct tw_parquet_column *column, const struct tw_cell *cell, uint64_t text_key)
{
    const bool is_integer = cell->type == TW_CELL_INTEGER;

    if (column->type == TW_PARQUET_INTEGER || cell->type == TW_CELL_NULL) {
        if (TW_UNLIKELY(cell->type > TW_CELL_INTEGER))
            column->has_misfit = true;
        return (struct tw_parquet_value){ cell->integer, cell->type == TW_CELL_NULL };
    }
    if (!column->known || column->chunk.has_strings ||
        !(is_integer || (text_key && cell->type == TW_CELL_TEXT && cell->text.size)))
        return (struct tw_parquet_value){ tw_parquet_convert(column, cell) };
    const uint64_t key = is_integer ? (uint64_t)cell->integer : text_key;
    const uint32_t size = is_integer ? 0 : (uint32_t)cell->text.size;
    struct tw_parquet_known *known =
        &column->known[key * TW_HASH_STABLE >> (64 - TW_PARQUET_KNOWN_BITS)];

    if (!known->code || known->key != key || known->size != size)
        *known = (struct tw_parquet_known){ key, size, (tw_name)tw_parquet_convert(column, cell) };
    return (struct tw_parquet_value){ known->code };
}

/* Adds a row. */
static inline void tw_parquet_put(struct tw_parquet_column *column, struct tw_parquet_value value)
{
    const size_t count = column->page.value_count;

    column->page.values[count] = value.bits;
    column->page.value_count = count + !value.is_null;
    column->page.nulls[column->page.row_count++] = value.is_null;
}

/* These add `count` rows: all with one value, or each with the one at its place in `values`. */
void tw_parquet_put_same(struct tw_parquet_column *column, struct tw_parquet_value value,
                         size_t count);
void tw_parquet_put_picked(struct tw_parquet_column *column, const struct tw_parquet_value *values,
                           const uint16_t *places, size_t count);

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
