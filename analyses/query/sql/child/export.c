/* The program ends with the table, so nothing is freed. */
#include "analyses/query/sql/child/export.h"

#include "analyses/common/tables/parquet_type.h"
#include "analyses/common/tables/schema.h"
#include "analyses/query/sql/child/scan.h"
#include "base/os/child_main.h"

#define MESSAGE_BYTES TW_KIB(64)

struct exporter {
    struct tw_sql_relation relation;
    struct tw_sql_scan scan;
    unsigned places[TW_SQL_MAX_COLUMNS]; /* In the relation, of the columns after `source`. */
    size_t count;
    struct tw_buffer message;
};

static const struct tw_sql_column *column_at(const struct exporter *exporter, size_t place)
{
    static const struct tw_sql_column source = { "source", TW_SQL_TEXT };

    return place ? &exporter->relation.columns[exporter->places[place]] : &source;
}

static struct tw_cell cell_at(struct exporter *exporter, size_t place)
{
    return place ? tw_sql_scan_cell(&exporter->scan, exporter->places[place])
                 : tw_cell_text(exporter->scan.row.track->trace->name);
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

static bool check_scan(const struct exporter *exporter, struct tw_error *err)
{
    if (exporter->scan.row.err.code)
        *err = exporter->scan.row.err;
    return !exporter->scan.row.err.code;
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
    while (ok && tw_sql_scan_next(&exporter->scan) == TW_STEP_ITEM) {
        for (size_t i = 0; i < exporter->count; i++)
            tw_sql_encode_cell(cell_at(exporter, i), out);
        ok = out->size < MESSAGE_BYTES || send_then(exporter, TW_SQL_ROWS, err);
    }
    return ok && check_scan(exporter, err) && send_then(exporter, TW_SQL_ROWS, err);
}

static bool send_bytes(void *context, struct tw_str bytes, struct tw_error *err)
{
    struct exporter *exporter = context;

    tw_buffer_add_str(&exporter->message, bytes);
    return exporter->message.size < MESSAGE_BYTES || send_then(exporter, TW_SQL_BYTES, err);
}

static bool send_parquet(struct exporter *exporter, struct tw_str note, struct tw_error *err)
{
    static struct tw_parquet *parquet;
    struct tw_parquet_field fields[TW_SQL_MAX_COLUMNS];

    for (size_t i = 0; i < exporter->count; i++) {
        const struct tw_sql_column *column = column_at(exporter, i);

        fields[i] =
            (struct tw_parquet_field){ tw_str_of(column->name), tw_sql_parquet_type(column->type) };
    }
    parquet = tw_parquet_create(fields, exporter->count,
                                (struct tw_byte_sink){ send_bytes, exporter }, err);
    bool ok = parquet && send_then(exporter, TW_SQL_BYTES, err);

    while (ok && tw_sql_scan_next(&exporter->scan) == TW_STEP_ITEM) {
        struct tw_parquet_column *columns = tw_parquet_columns(parquet);

        for (size_t i = 0; i < exporter->count; i++) {
            const struct tw_cell cell = cell_at(exporter, i);

            tw_parquet_put(&columns[i], &cell, 1);
        }
        ok = tw_parquet_end_rows(parquet, 1, err);
    }
    return ok && check_scan(exporter, err) && tw_parquet_finish(parquet, note, err) &&
           send_then(exporter, TW_SQL_BYTES, err);
}

bool tw_sql_export_table(struct tw_str name, const tw_sql_traces *traces, enum tw_sql_form form,
                         struct tw_str note, struct tw_error *err)
{
    static struct exporter exporter = { .count = 1 };
    const struct tw_sql_table *table = tw_sql_table_named(name);

    if (!table)
        return tw_fail(err, TW_ERR_INVALID, "there is no table '%.*s'", TW_STR_ARG(name));
    tw_sql_relation_init(&exporter.relation, table, traces);
    for (unsigned i = 0; i < exporter.relation.column_count; i++) {
        if (exporter.relation.columns[i].name[0] != '_')
            exporter.places[exporter.count++] = i;
    }
    exporter.scan.relation = &exporter.relation;
    exporter.scan.in_time_order = true;
    if (!tw_sql_scan_start(&exporter.scan))
        return check_scan(&exporter, err);
    return form == TW_SQL_TABLE_ROWS ? send_rows(&exporter, err)
                                     : send_parquet(&exporter, note, err);
}
