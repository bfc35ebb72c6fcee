/* Writes the rows of a table as a Parquet file. */
#pragma once

#include "analyses/query/sql/child/merge.h"
#include "base/parquet/writer.h"

/* The merge has been started. */
TW_NODISCARD bool tw_sql_write_parquet(struct tw_sql_merge *rows,
                                       const struct tw_sql_column *const *columns, size_t count,
                                       struct tw_str note, struct tw_byte_sink sink,
                                       struct tw_error *err);
