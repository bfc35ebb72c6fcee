/* The file is a series of blocks: a size in eight bytes, and then the cells of whole rows. */
#include "analyses/query/export/rowset.h"

#include <inttypes.h>
#include <unistd.h>

#include "analyses/common/tables/parquet_type.h"
#include "base/text/csv.h"
#include "base/text/escape.h"

#define BLOCK_BYTES TW_KIB(128)
#define LARGEST_EXACT (INT64_C(1) << 53)

void tw_rowset_free(struct tw_rowset *rowset)
{
    for (size_t i = 0; i < rowset->columns.count; i++)
        free(rowset->columns.items[i].name);
    free(rowset->columns.items);
    tw_buffer_free(&rowset->declared);
    tw_buffer_free(&rowset->rows);
    if (rowset->has_file)
        close(rowset->file);
}

void tw_rowset_widen(struct tw_rowset_column *column, enum tw_parquet_type type)
{
    column->type = TW_MAX(column->type, type);
    if (column->type == TW_PARQUET_REAL && column->has_large_integer)
        column->type = TW_PARQUET_TEXT;
}

static bool take_types(void *context, struct tw_str types, struct tw_error *err)
{
    struct tw_rowset *rowset = context;

    if (rowset->source)
        tw_buffer_add_byte(&rowset->declared, TW_SQL_TEXT);
    tw_buffer_add_str(&rowset->declared, types);
    return tw_buffer_check(&rowset->declared, err);
}

static bool is_taken(const struct tw_rowset *rowset, const char *name)
{
    for (size_t i = 0; i < rowset->columns.count; i++) {
        if (strcasecmp(rowset->columns.items[i].name, name) == 0)
            return true;
    }
    return false;
}

static bool add_column(struct tw_rowset *rowset, struct tw_str given, struct tw_error *err)
{
    const size_t place = rowset->columns.count;
    struct tw_buffer name = { 0 };

    tw_buffer_add_utf8(&name, given);
    const size_t stem_bytes = name.size;

    tw_buffer_printf(&name, "%s", given.size ? "" : "_");
    for (size_t repeats = 1; !name.failed && is_taken(rowset, (char *)name.data); repeats++) {
        name.size = stem_bytes;
        tw_buffer_printf(&name, ":%zu", repeats < 10 ? repeats : place + repeats);
    }
    const struct tw_rowset_column column = { (char *)name.data,
                                             place < rowset->declared.size
                                                 ? tw_sql_parquet_type(rowset->declared.data[place])
                                                 : TW_PARQUET_INTEGER };

    if (!name.failed && tw_array_push(&rowset->columns, column))
        return true;
    tw_buffer_free(&name);
    return tw_fail_memory(err);
}

static bool take_columns(void *context, const struct tw_cell *names, size_t count,
                         struct tw_error *err)
{
    struct tw_rowset *rowset = context;
    bool ok = !rowset->source || add_column(rowset, TW_STR("source"), err);

    for (size_t i = 0; ok && i < count; i++)
        ok = add_column(rowset, names[i].text, err);
    return ok;
}

static bool spill(struct tw_rowset *rowset, struct tw_error *err)
{
    const uint64_t size = rowset->rows.size;

    if (rowset->most_mib && (rowset->file_bytes + size) >> 20 >= (uint64_t)rowset->most_mib)
        return tw_fail(err, TW_ERR_LIMIT, "the result is larger than %" PRId64 " MiB",
                       rowset->most_mib);
    if (!rowset->has_file) {
        rowset->file = tw_open_scratch(rowset->scratch_folder, err);
        rowset->has_file = rowset->file >= 0;
    }
    if (!rowset->has_file)
        return false;
    if (!tw_write_all(rowset->file, (struct tw_str){ (const char *)&size, sizeof size }) ||
        !tw_write_all(rowset->file, tw_buffer_str(&rowset->rows)))
        return tw_fail_errno(err, TW_ERR_IO, "cannot keep the result in '%s'",
                             rowset->scratch_folder);
    rowset->file_bytes += sizeof size + size;
    rowset->rows.size = 0;
    return true;
}

static void note_value(struct tw_rowset_column *column, struct tw_cell cell)
{
    if (cell.type == TW_CELL_INTEGER) {
        column->has_large_integer |= cell.integer > LARGEST_EXACT || cell.integer < -LARGEST_EXACT;
        tw_rowset_widen(column, TW_PARQUET_INTEGER);
    } else if (cell.type != TW_CELL_NULL) {
        tw_rowset_widen(column, cell.type == TW_CELL_REAL ? TW_PARQUET_REAL : TW_PARQUET_TEXT);
    }
}

static bool take_row(void *context, const struct tw_cell *cells, size_t count, struct tw_error *err)
{
    struct tw_rowset *rowset = context;
    struct tw_rowset_column *columns = rowset->columns.items + (rowset->source != NULL);

    for (size_t i = 0; i < count; i++) {
        note_value(&columns[i], cells[i]);
        tw_sql_encode_cell(cells[i], &rowset->rows);
    }
    return tw_buffer_check(&rowset->rows, err) &&
           (rowset->rows.size < BLOCK_BYTES || spill(rowset, err));
}

struct tw_sql_sink tw_rowset_sink(struct tw_rowset *rowset)
{
    return (struct tw_sql_sink){ take_columns, take_row, rowset, take_types };
}

static bool replay_block(const struct tw_rowset *rowset, const struct tw_buffer *block,
                         struct tw_cell *cells, const struct tw_sql_sink *sink,
                         struct tw_error *err)
{
    for (struct tw_decoder in = tw_buffer_decoder(block); tw_decoder_left(&in);) {
        for (size_t i = rowset->source != NULL; i < rowset->columns.count; i++)
            cells[i] = tw_sql_decode_cell(&in);
        if (!sink->row(sink->context, cells, rowset->columns.count, err))
            return false;
    }
    return true;
}

static bool read_block(const struct tw_rowset *rowset, off_t *at, struct tw_buffer *block,
                       struct tw_error *err)
{
    uint64_t size = 0;
    bool ok = pread(rowset->file, &size, sizeof size, *at) == sizeof size;

    block->size = 0;
    if (ok && !tw_buffer_room(block, size))
        return tw_fail_memory(err);
    if (!ok || pread(rowset->file, block->data, size, *at + (off_t)sizeof size) != (ssize_t)size)
        return tw_fail_errno(err, TW_ERR_IO, "cannot read the result back from '%s'",
                             rowset->scratch_folder);
    block->size = size;
    *at += (off_t)(sizeof size + size);
    return true;
}

bool tw_rowset_replay(const struct tw_rowset *rowset, const struct tw_sql_sink *sink,
                      struct tw_error *err)
{
    struct tw_cell *cells = tw_alloc(rowset->columns.count, sizeof *cells, err);
    struct tw_buffer block = { 0 };

    if (!cells)
        return false;
    for (size_t i = 0; i < rowset->columns.count; i++)
        cells[i] = tw_cell_text(tw_str_of(rowset->columns.items[i].name));
    bool ok = (!sink->types || sink->types(sink->context, tw_buffer_str(&rowset->declared), err)) &&
              (!sink->columns || sink->columns(sink->context, cells, rowset->columns.count, err));

    if (rowset->source)
        cells[0] = tw_cell_text(tw_str_of(rowset->source));
    for (off_t at = 0; ok && (uint64_t)at < rowset->file_bytes;)
        ok = read_block(rowset, &at, &block, err) && replay_block(rowset, &block, cells, sink, err);
    ok = ok && replay_block(rowset, &rowset->rows, cells, sink, err);
    tw_buffer_free(&block);
    free(cells);
    return ok;
}

struct csv {
    struct tw_byte_sink out;
    struct tw_buffer lines;
};

static bool flush_lines(struct csv *csv, struct tw_error *err)
{
    bool ok = tw_buffer_check(&csv->lines, err) &&
              csv->out.write(csv->out.context, tw_buffer_str(&csv->lines), err);

    csv->lines.size = 0;
    return ok;
}

static bool add_heading(void *csv, const struct tw_cell *names, size_t count, struct tw_error *err)
{
    tw_csv_add_heading(&((struct csv *)csv)->lines, names, count);
    return flush_lines(csv, err);
}

static bool add_line(void *context, const struct tw_cell *cells, size_t count, struct tw_error *err)
{
    struct csv *csv = context;

    tw_csv_add_row(&csv->lines, cells, count);
    return csv->lines.size < BLOCK_BYTES || flush_lines(csv, err);
}

bool tw_rowset_write_csv(const struct tw_rowset *rowset, struct tw_byte_sink out,
                         struct tw_error *err)
{
    struct csv csv = { out };
    bool ok = tw_rowset_replay(rowset, &(struct tw_sql_sink){ add_heading, add_line, &csv }, err) &&
              flush_lines(&csv, err);

    tw_buffer_free(&csv.lines);
    return ok;
}

static bool add_parquet_row(void *parquet, const struct tw_cell *cells, size_t count,
                            struct tw_error *err)
{
    (void)count;
    return tw_parquet_add_row(parquet, cells, err);
}

bool tw_rowset_write_parquet(const struct tw_rowset *rowset, struct tw_str note,
                             struct tw_byte_sink out, struct tw_error *err)
{
    const size_t count = rowset->columns.count;
    struct tw_parquet_field *fields = tw_alloc(count, sizeof *fields, err);

    for (size_t i = 0; fields && i < count; i++)
        fields[i] = (struct tw_parquet_field){ tw_str_of(rowset->columns.items[i].name),
                                               rowset->columns.items[i].type };
    struct tw_parquet *parquet = fields ? tw_parquet_create(fields, count, out, err) : NULL;
    bool ok =
        parquet &&
        tw_rowset_replay(rowset, &(struct tw_sql_sink){ NULL, add_parquet_row, parquet }, err) &&
        tw_parquet_finish(parquet, note, err);

    tw_parquet_destroy(parquet);
    free(fields);
    return ok;
}
