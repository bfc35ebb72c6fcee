/* The program ends with its tables, so what they have read is not freed. */
#include "analyses/query/sql/child/export.h"

#include "analyses/common/tables/parquet_type.h"
#include "analyses/common/tables/schema.h"
#include "analyses/query/sql/child/scan.h"
#include "base/os/child_main.h"

#define MESSAGE_BYTES TW_KIB(64)

enum { KNOWN_TRACKS = 1 << 12 };

/* In time order the tracks take turns, so what is the same all along each is remembered. */
struct known_track {
    const struct tw_sql_track *track;
    size_t group; /* The row group that its values are of. */
    struct tw_parquet_value values[TW_SQL_MAX_COLUMNS];
};

struct exporter {
    struct tw_sql_relation relation;
    struct tw_sql_scan scan;
    unsigned places[TW_SQL_MAX_COLUMNS]; /* In the relation, of the columns after `source`. */
    size_t count;
    struct tw_buffer message;

    struct tw_parquet *parquet;
    struct known_track *known;
    uint8_t of_track[TW_SQL_MAX_COLUMNS], of_row[TW_SQL_MAX_COLUMNS]; /* Places of columns. */
    size_t of_track_count, of_row_count;
};

static const struct tw_sql_column *column_at(const struct exporter *exporter, size_t place)
{
    static const struct tw_sql_column source = { "source", TW_SQL_TEXT, TW_SQL_GROUP };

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
    bool ok = true;

    while (ok && bytes.size) {
        const size_t size = TW_MIN(bytes.size, MESSAGE_BYTES);

        tw_buffer_add(&exporter->message, bytes.data, size);
        bytes = tw_str_skip(bytes, size);
        ok = exporter->message.size < MESSAGE_BYTES || send_then(exporter, TW_SQL_BYTES, err);
    }
    return ok;
}

static bool start_parquet(struct exporter *exporter, struct tw_error *err)
{
    struct tw_parquet_field fields[TW_SQL_MAX_COLUMNS];

    for (size_t i = 0; i < exporter->count; i++) {
        const struct tw_sql_column *column = column_at(exporter, i);

        fields[i] =
            (struct tw_parquet_field){ tw_str_of(column->name), tw_sql_parquet_type(column->type) };
        if (tw_sql_is_of_track(column->pushdown))
            exporter->of_track[exporter->of_track_count++] = (uint8_t)i;
        else
            exporter->of_row[exporter->of_row_count++] = (uint8_t)i;
    }
    exporter->known = tw_alloc(TW_MIN(exporter->relation.tracks.count, KNOWN_TRACKS),
                               sizeof *exporter->known, err);
    if (exporter->known)
        exporter->parquet = tw_parquet_create(fields, exporter->count,
                                              (struct tw_byte_sink){ send_bytes, exporter }, err);
    for (size_t i = 0; exporter->parquet && i < exporter->count; i++)
        tw_parquet_columns(exporter->parquet)[i].has_lasting_text =
            column_at(exporter, i)->is_lasting;
    return exporter->parquet;
}

static struct tw_parquet_value put_cell(struct exporter *exporter,
                                        struct tw_parquet_column *columns, size_t place)
{
    const struct tw_cell cell = cell_at(exporter, place);

    return tw_parquet_put(&columns[place], &cell);
}

static void put_row(struct exporter *exporter)
{
    const struct tw_sql_track *track = exporter->scan.row.track;
    const size_t group = tw_parquet_group(exporter->parquet);
    struct tw_parquet_column *columns = tw_parquet_columns(exporter->parquet);
    struct known_track *known =
        &exporter->known[(size_t)(track - exporter->relation.tracks.items) % KNOWN_TRACKS];
    const bool is_known = known->track == track && known->group == group;

    known->track = track;
    known->group = group;
    for (size_t i = 0; i < exporter->of_track_count; i++) {
        const size_t place = exporter->of_track[i];

        if (is_known && !columns[place].chunk.has_strings)
            tw_parquet_put_again(&columns[place], known->values[i]);
        else
            known->values[i] = put_cell(exporter, columns, place);
    }
    for (size_t i = 0; i < exporter->of_row_count; i++)
        put_cell(exporter, columns, exporter->of_row[i]);
}

static bool send_parquet(struct exporter *exporter, struct tw_str note, struct tw_error *err)
{
    bool ok = start_parquet(exporter, err) && send_then(exporter, TW_SQL_BYTES, err);

    while (ok && tw_sql_scan_next(&exporter->scan) == TW_STEP_ITEM) {
        put_row(exporter);
        ok = tw_parquet_end_row(exporter->parquet, err);
    }
    ok = ok && check_scan(exporter, err) && tw_parquet_finish(exporter->parquet, note, err) &&
         send_then(exporter, TW_SQL_BYTES, err);
    if (ok) /* It has no bytes, and so ends the file. */
        tw_parent_send(tw_buffer_str(&exporter->message));
    tw_parquet_destroy(exporter->parquet);
    free(exporter->known);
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
    exporter->scan.relation = &exporter->relation;
    exporter->scan.in_time_order = true;
    if (!tw_sql_scan_start(&exporter->scan))
        return check_scan(exporter, err);
    return form == TW_SQL_TABLE_ROWS ? send_rows(exporter, err) : send_parquet(exporter, note, err);
}

bool tw_sql_export_tables(struct tw_str names, const tw_sql_traces *traces, enum tw_sql_form form,
                          struct tw_str notes, struct tw_error *err)
{
    bool ok = true;

    while (ok && names.size) {
        struct exporter *exporter = tw_alloc(1, sizeof *exporter, err);

        ok = exporter && send_table(exporter, tw_str_take_until(&names, '\n'), traces, form,
                                    tw_str_take_until(&notes, '\n'), err);
    }
    return ok;
}
