/* Writes the rows of a scan as a Parquet file. */
#pragma once

#include "analyses/query/sql/child/scan.h"
#include "base/parquet/writer.h"

/* The scan has been started. */
TW_NODISCARD bool tw_sql_scan_to_parquet(struct tw_sql_scan *scan,
                                         const struct tw_sql_column *const *columns, size_t count,
                                         struct tw_str note, struct tw_byte_sink sink,
                                         struct tw_error *err);
