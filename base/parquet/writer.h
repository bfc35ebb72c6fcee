/* Writes a flat table as Parquet, front to back, holding one row group at a time.
 *
 * Integers are delta-packed, text goes through a dictionary while that stays small, and pages are
 * compressed with zstd. Each chunk has statistics, by which readers skip row groups. */
#pragma once

#include "base/parquet/column.h"

struct tw_parquet_field {
    struct tw_str name; /* Must be UTF-8, and outlive the writer. */
    enum tw_parquet_type type;
};

/* Takes the next bytes of a file. */
struct tw_byte_sink {
    bool (*write)(void *context, struct tw_str bytes, struct tw_error *err);
    void *context;
};

struct tw_parquet;

struct tw_parquet *tw_parquet_create(const struct tw_parquet_field *fields, size_t count,
                                     struct tw_byte_sink sink, struct tw_error *err);
void tw_parquet_destroy(struct tw_parquet *parquet); /* Accepts NULL. */

TW_NODISCARD bool tw_parquet_add_row(struct tw_parquet *parquet, const struct tw_cell *cells,
                                     struct tw_error *err);

/* Or column by column: put the same number of rows into each, while the page has room for them
 * and its text is not full, and then end the page. */
struct tw_parquet_column *tw_parquet_columns(struct tw_parquet *parquet);
size_t tw_parquet_page_rows(const struct tw_parquet *parquet);
TW_NODISCARD bool tw_parquet_end_rows(struct tw_parquet *parquet, struct tw_error *err);

enum { TW_PARQUET_PAGE_ROWS = 1 << 13, TW_PARQUET_PAGE_TEXT_BYTES = 1 << 20 }; /* At most. */

static inline bool tw_parquet_text_is_full(const struct tw_parquet_column *any_column)
{
    return *any_column->text_bytes >= TW_PARQUET_PAGE_TEXT_BYTES;
}

size_t tw_parquet_group(const struct tw_parquet *parquet); /* The one being written, from 0. */

/* Writes the rest. Unless the note is empty, it goes in the file's metadata as "tracewell". */
TW_NODISCARD bool tw_parquet_finish(struct tw_parquet *parquet, struct tw_str note,
                                    struct tw_error *err);

enum { TW_PARQUET_MAX_NOTE_BYTES = 4096 };

/* Reads that note back from a whole file. False if it has none, or is not this writer's. */
bool tw_parquet_read_note(int fd, char note[TW_PARQUET_MAX_NOTE_BYTES]);
