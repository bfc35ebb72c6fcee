/* A trace as the catalog lists it. */
#pragma once

#include "base/array.h"
#include "base/encoding/uuid.h"
#include "base/error.h"

struct tw_trace_row {
    struct tw_uuid uuid;
    char *name, *path;
    struct tw_uuid folder; /* Of its index. Traces of one recording share it. */
    /* Of its source when it was first listed. Empty if that was before there were fingerprints, and
     * NULL for a trace that is not listed. */
    char *fingerprint;
};

typedef TW_ARRAY(struct tw_trace_row) tw_trace_rows;

/* A copy owns its text. After a failure it is zeroed. */
TW_NODISCARD bool tw_trace_row_copy(struct tw_trace_row *copy, const struct tw_trace_row *row,
                                    struct tw_error *err);
void tw_trace_row_free(struct tw_trace_row *row);

TW_NODISCARD bool tw_trace_rows_append(tw_trace_rows *rows, const struct tw_trace_row *row,
                                       struct tw_error *err);
void tw_trace_rows_free(tw_trace_rows *rows); /* Leaves it empty. */
