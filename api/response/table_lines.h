/* A table over all of an experiment's traces: their lines merged by time, and then by the order of
 * the traces. Use from one thread. */
#pragma once

#include "api/request/data_request.h"

struct tw_table_column {
    int64_t id;
    struct tw_column about;
    enum { TW_COLUMN_TRACE, TW_COLUMN_OWN, TW_COLUMN_TIME } source;
};

typedef TW_ARRAY(struct tw_table_column) tw_table_columns;

/* Appends the columns that any of the parts has. There must be a part. */
TW_NODISCARD bool tw_table_list_columns(const tw_parts *parts, tw_table_columns *columns,
                                        struct tw_error *err);

struct tw_table_lines;

/* `parts` must outlive it. Seek before reading. */
struct tw_table_lines *tw_table_open(const tw_parts *parts, struct tw_error *err);
void tw_table_close(struct tw_table_lines *lines); /* Accepts NULL. */

uint64_t tw_table_size(const struct tw_table_lines *lines);

/* The rank of the first line at or after a valid time. Seek afterwards. */
TW_NODISCARD bool tw_table_rank_at(struct tw_table_lines *lines, int64_t ts_ns, uint64_t *rank,
                                   struct tw_error *err);

/* Moves before the line of this rank, which must be below the size. */
TW_NODISCARD bool tw_table_seek(struct tw_table_lines *lines, uint64_t rank, struct tw_error *err);

/* Moves to the next line, which must exist. */
TW_NODISCARD bool tw_table_next(struct tw_table_lines *lines, struct tw_error *err);

/* Replaces `text` with a cell of that line. */
TW_NODISCARD bool tw_table_cell(struct tw_table_lines *lines, const struct tw_table_column *column,
                                struct tw_buffer *text, struct tw_error *err);
