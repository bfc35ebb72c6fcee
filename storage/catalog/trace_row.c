#include "storage/catalog/trace_row.h"

bool tw_trace_row_copy(struct tw_trace_row *copy, const struct tw_trace_row *row,
                       struct tw_error *err)
{
    *copy = (struct tw_trace_row){ row->uuid, strdup(row->name), strdup(row->path), row->folder,
                                   row->fingerprint ? strdup(row->fingerprint) : NULL };
    if (copy->name && copy->path && (copy->fingerprint || !row->fingerprint))
        return true;
    tw_trace_row_free(copy);
    return tw_fail_memory(err);
}

void tw_trace_row_free(struct tw_trace_row *row)
{
    free(row->name);
    free(row->path);
    free(row->fingerprint);
    *row = (struct tw_trace_row){ 0 };
}

bool tw_trace_rows_append(tw_trace_rows *rows, const struct tw_trace_row *row, struct tw_error *err)
{
    if (!tw_array_reserve(rows, rows->count + 1))
        return tw_fail_memory(err);
    if (!tw_trace_row_copy(&rows->items[rows->count], row, err))
        return false;
    rows->count++;
    return true;
}

void tw_trace_rows_free(tw_trace_rows *rows)
{
    for (size_t i = 0; i < rows->count; i++)
        tw_trace_row_free(&rows->items[i]);
    free(rows->items);
    *rows = (tw_trace_rows){ 0 };
}
