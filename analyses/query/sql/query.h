/* Runs one read-only SQL statement on an experiment, in a child program under limits. */
#pragma once

#include "analyses/common/tables/wire.h"
#include "analyses/workspace/experiment.h"
#include "base/text/cell.h"

enum { TW_SQL_MEMORY_MIB = 256, TW_SQL_SCRATCH_MIB = 8192 }; /* The usual limits. */

struct tw_sql_request {
    const char *query;
    int64_t max_rows, max_bytes;     /* Past either, the result is truncated. */
    int64_t timeout_ms;              /* Of CPU time. */
    int64_t memory_mib, scratch_mib; /* For SQLite, and for the files that its sorts spill to. */
    enum tw_sql_form form;
    const char *note; /* Or NULL. For the metadata of a Parquet file. */
};

/* Is given the names of the columns, as text, and then each row. Cells are valid for one call. */
struct tw_sql_sink {
    bool (*columns)(void *context, const struct tw_cell *names, size_t count, struct tw_error *err);
    bool (*row)(void *context, const struct tw_cell *cells, size_t count, struct tw_error *err);
    void *context;
    /* Optional. Comes before the names, with the bytes of TW_SQL_TYPES. */
    bool (*types)(void *context, struct tw_str types, struct tw_error *err);
    /* In place of all those, for TW_SQL_TABLE_PARQUET. */
    bool (*bytes)(void *context, struct tw_str bytes, struct tw_error *err);
};

/* The experiment must have passed tw_experiment_check(). Fails, maybe after some rows, with
 * TW_ERR_INVALID for a bad query, TW_ERR_LIMIT, or TW_ERR_PENDING for a deferred analysis. */
TW_NODISCARD bool tw_sql_run(struct tw_experiment *experiment, const struct tw_sql_request *request,
                             const struct tw_sql_sink *sink, bool *truncated, struct tw_error *err);

/* Fails as running the query would if it is malformed, or names what does not exist. */
TW_NODISCARD bool tw_sql_check(const char *query, struct tw_error *err);
