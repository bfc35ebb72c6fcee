/* The program ends with its tables, so what they have read is not freed. */
#include "analyses/query/sql/child/export.h"

#include <malloc.h>

#include "analyses/common/tables/schema.h"
#include "analyses/query/sql/child/parquet.h"
#include "base/os/child_main.h"

#define MESSAGE_BYTES TW_KIB(192)

struct exporter {
    struct tw_sql_relation relation;
    struct tw_sql_merge rows;
    unsigned places[TW_SQL_MAX_COLUMNS]; /* In the relation, of the columns after `source`. */
    size_t count;
    struct tw_buffer message;
};

static struct tw_cell get_source(struct tw_sql_row *row)
{
    return tw_cell_text(row->track->trace->name);
}

static const struct tw_sql_column *column_at(const struct exporter *exporter, size_t place)
{
    static const struct tw_sql_column source = { "source", TW_SQL_TEXT, TW_SQL_GROUP, get_source };

    return place ? &exporter->relation.columns[exporter->places[place]] : &source;
}

static struct tw_cell cell_at(const struct exporter *exporter, struct tw_sql_scan *scan,
                              size_t place)
{
    return place ? tw_sql_scan_cell(scan, exporter->places[place]) : get_source(&scan->row);
}

/* Sends what has been written, and starts the next message. */
static bool send_then(struct exporter *exporter, enum tw_sql_message next, struct tw_error *err)
{
    if (!tw_buffer_check(&exporter->message, err))
        return false;
    if (exporter->message.size > 1)
        tw_parent_send(tw_buffer_str(&exporter->message));
    tw_buffer_clear(&exporter->message);
    tw_buffer_add_byte(&exporter->message, (uint8_t)next);
    return true;
}

static bool send_rows(struct exporter *exporter, struct tw_error *err)
{
    struct tw_buffer *out = &exporter->message;
    bool ok = send_then(exporter, TW_SQL_TYPES, err);

    for (size_t i = 0; i < exporter->count; i++)
        tw_buffer_add_byte(out, (uint8_t)column_at(exporter, i)->type);
    ok = ok && send_then(exporter, TW_SQL_COLUMNS, err);
    for (size_t i = 0; i < exporter->count; i++)
        tw_sql_encode_cell(tw_cell_text(tw_str_of(column_at(exporter, i)->name)), out);
    ok = ok && send_then(exporter, TW_SQL_ROWS, err);
    for (struct tw_sql_scan *scan; ok && (scan = tw_sql_merge_next(&exporter->rows));) {
        for (size_t i = 0; i < exporter->count; i++)
            tw_sql_encode_cell(cell_at(exporter, scan, i), out);
        ok = out->size < MESSAGE_BYTES || send_then(exporter, TW_SQL_ROWS, err);
    }
    return ok && tw_sql_merge_check(&exporter->rows, err) && send_then(exporter, TW_SQL_ROWS, err);
}

static bool send_bytes(void *context, struct tw_str bytes, struct tw_error *err)
{
    struct exporter *exporter = context;
    bool ok = true;

    while (ok && bytes.size) {
        const size_t size = TW_MIN(bytes.size, MESSAGE_BYTES);

        tw_buffer_add(&exporter->message, bytes.data, size);
        bytes = tw_str_skip(bytes, size);
        ok = exporter->message.size < MESSAGE_BYTES || send_then(exporter, TW_SQL_BYTES, err);
    }
    return ok;
}

static bool send_parquet(struct exporter *exporter, struct tw_str note, struct tw_error *err)
{
    const struct tw_sql_column *columns[TW_SQL_MAX_COLUMNS];

    for (size_t i = 0; i < exporter->count; i++)
        columns[i] = column_at(exporter, i);
    bool ok = send_then(exporter, TW_SQL_BYTES, err) &&
              tw_sql_write_parquet(&exporter->rows, columns, exporter->count, note,
                                   (struct tw_byte_sink){ send_bytes, exporter }, err) &&
              send_then(exporter, TW_SQL_BYTES, err);

    if (ok) /* It has no bytes, and so ends the file. */
        tw_parent_send(tw_buffer_str(&exporter->message));
    return ok;
}

static bool send_table(struct exporter *exporter, struct tw_str name, const tw_sql_traces *traces,
                       enum tw_sql_form form, struct tw_str note, struct tw_error *err)
{
    const struct tw_sql_table *table = tw_sql_table_named(name);

    if (!table)
        return tw_fail(err, TW_ERR_INVALID, "there is no table '%.*s'", TW_STR_ARG(name));
    tw_sql_relation_init(&exporter->relation, table, traces);
    exporter->count = 1;
    for (unsigned i = 0; i < exporter->relation.column_count; i++) {
        if (exporter->relation.columns[i].name[0] != '_')
            exporter->places[exporter->count++] = i;
    }
    if (!tw_sql_merge_start(&exporter->rows, &exporter->relation))
        return tw_sql_merge_check(&exporter->rows, err);
    return form == TW_SQL_TABLE_ROWS ? send_rows(exporter, err) : send_parquet(exporter, note, err);
}

/* Each row group would otherwise give its memory back to the kernel, and fault it in again. */
static void keep_freed_memory(void)
{
#ifdef __GLIBC__
    mallopt(M_MMAP_THRESHOLD, (int)TW_MIB(4));
    mallopt(M_TRIM_THRESHOLD, (int)TW_MIB(32));
#endif
}

bool tw_sql_export_tables(struct tw_str names, const tw_sql_traces *traces, enum tw_sql_form form,
                          struct tw_str notes, struct tw_error *err)
{
    bool ok = true;

    keep_freed_memory();
    while (ok && names.size) {
        struct exporter *exporter = tw_alloc(1, sizeof *exporter, err);

        ok = exporter && send_table(exporter, tw_str_take_until(&names, '\n'), traces, form,
                                    tw_str_take_until(&notes, '\n'), err);
    }
    return ok;
}
