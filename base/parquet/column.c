/* The numbers of fields and constants are those of parquet.thrift, in apache/parquet-format. */
#include "base/parquet/column.h"

#include <math.h>

#include "base/parquet/encodings.h"
#include "base/text/escape.h"
#include "base/vectors.h"

enum { PLAIN = 0, RLE = 3, DELTA_BINARY_PACKED = 5, RLE_DICTIONARY = 8 };
enum { DATA_PAGE = 0, DICTIONARY_PAGE = 2, OPTIONAL = 1, UTF8 = 0, CODEC_ZSTD = 6 };

static const unsigned physical_types[] = {
    [TW_PARQUET_INTEGER] = 2, /* INT64 */
    [TW_PARQUET_REAL] = 5,    /* DOUBLE */
    [TW_PARQUET_TEXT] = 6,    /* BYTE_ARRAY */
};

/* Packed integers have few repeated bytes, so zstd only looks for long repeats in them. */
enum { ZSTD_LEVEL = 1, INTEGERS_ZSTD_LEVEL = -30, MAX_BOUND_BYTES = 256 };

#define MAX_DICTIONARY_BYTES TW_MIB(1)
#define KEPT_BYTES TW_KIB(256) /* Between pages, since each column may have one huge value. */
#define KNOWN_BYTES (sizeof(struct tw_parquet_known) << TW_PARQUET_KNOWN_BITS)

bool tw_parquet_column_start(struct tw_parquet_column *column, size_t page_rows,
                             struct tw_error *err)
{
    column->page.nulls = malloc(page_rows);
    column->page.values = malloc(page_rows * sizeof *column->page.values);
    column->known = column->type == TW_PARQUET_TEXT ? calloc(1, KNOWN_BYTES) : NULL;
    return (column->page.nulls && column->page.values &&
            (column->known || column->type != TW_PARQUET_TEXT)) ||
           tw_fail_memory(err);
}

void tw_parquet_column_free(struct tw_parquet_column *column)
{
    free(column->page.nulls);
    free(column->page.values);
    free(column->known);
    tw_buffer_free(&column->page.strings);
    tw_buffer_free(&column->pages);
    tw_buffer_free(&column->formatted);
    tw_names_free(&column->dictionary);
}

static struct tw_str text_of(struct tw_parquet_column *column, const struct tw_cell *cell)
{
    if (cell->type == TW_CELL_TEXT)
        return cell->text;
    column->formatted.size = 0;
    tw_cell_format(*cell, &column->formatted);
    return tw_buffer_str(&column->formatted);
}

static tw_name add_text(struct tw_parquet_column *column, const struct tw_cell *cell)
{
    const struct tw_str text = text_of(column, cell);
    const size_t before = column->dictionary.bytes.size;

    if (column->chunk.has_strings) {
        tw_parquet_encode_text(text, &column->page.strings);
        *column->text_bytes += text.size;
        return TW_NO_NAME;
    }
    const tw_name code = tw_names_intern(&column->dictionary, text);

    if (!text.size && !column->chunk.has_empty) {
        column->chunk.has_empty = true;
        column->chunk.empty_at = (tw_name)column->dictionary.ends.count;
    }
    *column->text_bytes += column->dictionary.bytes.size - before;
    return code;
}

int64_t tw_parquet_convert(struct tw_parquet_column *column, const struct tw_cell *cell)
{
    if (column->type == TW_PARQUET_TEXT)
        return add_text(column, cell);
    column->has_misfit |= cell->type != TW_CELL_INTEGER && cell->type != TW_CELL_REAL;
    return tw_cell_real(cell->type == TW_CELL_REAL ? cell->real : (double)cell->integer).integer;
}

void tw_parquet_put_same(struct tw_parquet_column *column, struct tw_parquet_value value,
                         size_t count)
{
    int64_t *to = column->page.values + column->page.value_count;

    memset(column->page.nulls + column->page.row_count, value.is_null, count);
    column->page.row_count += count;
    if (value.is_null)
        return;
    for (size_t i = 0; i < count; i++)
        to[i] = value.bits;
    column->page.value_count += count;
}

void tw_parquet_put_picked(struct tw_parquet_column *column, const struct tw_parquet_value *values,
                           const uint16_t *places, size_t count)
{
    int64_t *to = column->page.values + column->page.value_count;
    uint8_t *nulls = column->page.nulls + column->page.row_count;

    for (size_t i = 0; i < count; i++) {
        const struct tw_parquet_value value = values[places[i]];

        *to = value.bits;
        to += !value.is_null;
        nulls[i] = value.is_null;
    }
    column->page.row_count += count;
    column->page.value_count = (size_t)(to - column->page.values);
}

TW_CLONED static void encode_integers(struct tw_parquet_column *column, struct tw_buffer *out)
{
    const int64_t *values = column->page.values;
    struct tw_parquet_chunk *chunk = &column->chunk;
    int64_t least = chunk->value_count ? chunk->least.integer : INT64_MAX;
    int64_t most = chunk->value_count ? chunk->most.integer : INT64_MIN;

    for (size_t i = 0; i < column->page.value_count; i++) {
        least = TW_MIN(least, values[i]);
        most = TW_MAX(most, values[i]);
    }
    chunk->least = tw_cell_integer(least);
    chunk->most = tw_cell_integer(most);
    tw_parquet_encode_deltas(values, column->page.value_count, out);
}

static void encode_reals(struct tw_parquet_column *column, struct tw_buffer *out)
{
    struct tw_parquet_chunk *chunk = &column->chunk;
    double least = chunk->value_count ? chunk->least.real : INFINITY;
    double most = chunk->value_count ? chunk->most.real : -INFINITY;

    for (size_t i = 0; i < column->page.value_count; i++) {
        const int64_t bits = column->page.values[i];
        const double value = tw_cell_integer(bits).real;

        least = TW_MIN(least, value);
        most = TW_MAX(most, value);
        chunk->lacks_bounds |= isnan(value) != 0;
        tw_buffer_add(out, &(uint64_t){ htole64((uint64_t)bits) }, sizeof bits);
    }
    /* The format asks that a bound of zero take in both zeros. */
    chunk->least = tw_cell_real(least == 0 ? -0.0 : least);
    chunk->most = tw_cell_real(most == 0 ? 0.0 : most);
}

/* Turns codes into places in the file's dictionary. That has the empty string only if a row does,
 * since DuckDB applies functions to every entry, and those for JSON refuse it. */
TW_CLONED static void encode_codes(struct tw_parquet_column *column, struct tw_buffer *out)
{
    const int64_t empty_at = column->chunk.has_empty ? column->chunk.empty_at : INT64_MAX;
    const size_t count = column->page.value_count;
    int64_t *codes = column->page.values;

    for (size_t i = 0; i < count; i++)
        codes[i] = codes[i] ? codes[i] - (codes[i] <= empty_at) : empty_at;
    tw_parquet_encode_codes(codes, count, tw_names_limit(&column->dictionary), out);
}

/* Returns the encoding. */
static unsigned encode_values(struct tw_parquet_column *column, struct tw_buffer *out)
{
    if (column->type == TW_PARQUET_INTEGER && column->page.value_count) {
        encode_integers(column, out);
        return DELTA_BINARY_PACKED;
    }
    if (column->type == TW_PARQUET_TEXT && !column->chunk.has_strings) {
        encode_codes(column, out);
        return RLE_DICTIONARY;
    }
    if (column->type == TW_PARQUET_REAL)
        encode_reals(column, out);
    else
        tw_buffer_add_str(out, tw_buffer_str(&column->page.strings));
    return PLAIN;
}

/* Appends a PageHeader, and the scratch's plain bytes compressed. */
static bool add_page(struct tw_parquet_column *column, struct tw_parquet_scratch *scratch,
                     unsigned type, unsigned encoding, size_t count, struct tw_buffer *out,
                     struct tw_error *err)
{
    const struct tw_str plain = tw_buffer_str(&scratch->plain);
    const size_t bound = ZSTD_compressBound(plain.size);
    const size_t start = out->size;
    struct tw_thrift header = { out };
    uint8_t *room = tw_buffer_room(&scratch->compressed, bound);

    if (!room || scratch->plain.failed)
        return tw_fail_memory(err);
    size_t size =
        ZSTD_compressCCtx(scratch->zstd, room, bound, plain.data, plain.size,
                          encoding == DELTA_BINARY_PACKED ? INTEGERS_ZSTD_LEVEL : ZSTD_LEVEL);

    if (ZSTD_isError(size))
        return tw_fail(err, TW_ERR_MEMORY, "cannot compress a page: %s", ZSTD_getErrorName(size));
    tw_thrift_begin(&header, 0);
    tw_thrift_i32(&header, 1, type);
    tw_thrift_i32(&header, 2, plain.size);
    tw_thrift_i32(&header, 3, size);
    tw_thrift_begin(&header, type == DATA_PAGE ? 5 : 7);
    tw_thrift_i32(&header, 1, count);
    tw_thrift_i32(&header, 2, encoding);
    if (type == DATA_PAGE) {
        tw_thrift_i32(&header, 3, RLE); /* Of the definition levels, and the repetition levels. */
        tw_thrift_i32(&header, 4, RLE);
    }
    tw_thrift_end(&header);
    tw_thrift_end(&header);
    column->chunk.plain_bytes += out->size - start + plain.size;
    tw_buffer_add(out, room, size);
    scratch->plain.size = 0;
    return tw_buffer_check(out, err);
}

static bool check_page(const struct tw_parquet_column *column, struct tw_error *err)
{
    if (column->has_misfit)
        return tw_fail(err, TW_ERR_IO, "the column '%.*s' has a value that is not of its type",
                       TW_STR_ARG(column->name));
    return tw_buffer_check(&column->page.strings, err) &&
           tw_buffer_check(&column->formatted, err) && tw_names_check(&column->dictionary, err);
}

bool tw_parquet_end_page(struct tw_parquet_column *column, struct tw_parquet_scratch *scratch,
                         struct tw_error *err)
{
    struct tw_parquet_chunk *chunk = &column->chunk;
    const size_t rows = column->page.row_count;
    const size_t null_count = rows - column->page.value_count;

    if (!check_page(column, err))
        return false;
    tw_parquet_encode_nulls((struct tw_str){ (const char *)column->page.nulls, rows }, null_count,
                            &scratch->plain);
    bool ok = add_page(column, scratch, DATA_PAGE, encode_values(column, &scratch->plain), rows,
                       &column->pages, err);

    chunk->null_count += null_count;
    chunk->value_count += column->page.value_count;
    chunk->has_strings |= column->dictionary.bytes.size > MAX_DICTIONARY_BYTES;
    column->page.row_count = column->page.value_count = column->page.strings.size = 0;
    if (column->page.strings.capacity > KEPT_BYTES)
        tw_buffer_free(&column->page.strings);
    if (column->formatted.capacity > KEPT_BYTES)
        tw_buffer_free(&column->formatted);
    return ok;
}

static bool add_dictionary_page(struct tw_parquet_column *column,
                                struct tw_parquet_scratch *scratch, struct tw_buffer *out,
                                struct tw_error *err)
{
    const struct tw_parquet_chunk *chunk = &column->chunk;
    const size_t limit = tw_names_limit(&column->dictionary);

    for (tw_name code = 0; code < limit; code++) {
        if (code)
            tw_parquet_encode_text(tw_names_text(&column->dictionary, code), &scratch->plain);
        if (chunk->has_empty && code == chunk->empty_at)
            tw_parquet_encode_text(TW_STR(""), &scratch->plain);
    }
    return add_page(column, scratch, DICTIONARY_PAGE, PLAIN, limit - !chunk->has_empty, out, err);
}

/* Text has bounds if all of it is in the dictionary, and is stored as it is there. */
static bool find_text_bounds(struct tw_parquet_column *column, struct tw_buffer *scratch)
{
    struct tw_parquet_chunk *chunk = &column->chunk;
    bool has_bounds = !chunk->has_strings;

    chunk->least = chunk->most =
        tw_cell_text(tw_names_text(&column->dictionary, !chunk->has_empty));
    for (tw_name code = 1; has_bounds && code < tw_names_limit(&column->dictionary); code++) {
        struct tw_str text = tw_names_text(&column->dictionary, code);

        tw_buffer_add_utf8(scratch, text);
        has_bounds = scratch->size == text.size;
        scratch->size = 0;
        if (tw_str_compare(text, chunk->least.text) < 0)
            chunk->least.text = text;
        if (tw_str_compare(text, chunk->most.text) > 0)
            chunk->most.text = text;
    }
    return has_bounds && TW_MAX(chunk->least.text.size, chunk->most.text.size) <= MAX_BOUND_BYTES;
}

static void write_bound(struct tw_thrift *metadata, unsigned id, struct tw_cell bound)
{
    const uint64_t bits = htole64((uint64_t)bound.integer);

    tw_thrift_binary(metadata, id,
                     bound.type == TW_CELL_TEXT
                         ? bound.text
                         : (struct tw_str){ (const char *)&bits, sizeof bits });
}

static void write_statistics(struct tw_parquet_column *column, struct tw_buffer *scratch,
                             struct tw_thrift *metadata)
{
    const struct tw_parquet_chunk *chunk = &column->chunk;

    tw_thrift_begin(metadata, 12);
    tw_thrift_i64(metadata, 3, chunk->null_count);
    if (chunk->value_count && !chunk->lacks_bounds &&
        (column->type != TW_PARQUET_TEXT || find_text_bounds(column, scratch))) {
        write_bound(metadata, 5, chunk->most);
        write_bound(metadata, 6, chunk->least);
    }
    tw_thrift_end(metadata);
}

/* Its ColumnMetaData, but for the statistics. */
static void write_layout(const struct tw_parquet_column *column, uint64_t offset,
                         size_t dictionary_bytes, struct tw_thrift *metadata)
{
    const struct tw_parquet_chunk *chunk = &column->chunk;
    const bool is_real = column->type == TW_PARQUET_REAL;

    tw_thrift_i32(metadata, 1, physical_types[column->type]);
    tw_thrift_list(metadata, 2, TW_THRIFT_I32, is_real ? 2 : 3);
    tw_thrift_i32(metadata, 0, PLAIN);
    tw_thrift_i32(metadata, 0, RLE);
    if (!is_real)
        tw_thrift_i32(metadata, 0, dictionary_bytes ? RLE_DICTIONARY : DELTA_BINARY_PACKED);
    tw_thrift_list(metadata, 3, TW_THRIFT_BINARY, 1);
    tw_thrift_binary(metadata, 0, column->name);
    tw_thrift_i32(metadata, 4, CODEC_ZSTD);
    tw_thrift_i64(metadata, 5, chunk->null_count + chunk->value_count);
    tw_thrift_i64(metadata, 6, chunk->plain_bytes);
    tw_thrift_i64(metadata, 7, dictionary_bytes + column->pages.size);
    tw_thrift_i64(metadata, 9, offset + dictionary_bytes);
    if (dictionary_bytes)
        tw_thrift_i64(metadata, 11, offset);
}

bool tw_parquet_end_chunk(struct tw_parquet_column *column, struct tw_parquet_scratch *scratch,
                          uint64_t offset, struct tw_buffer *out, struct tw_thrift *metadata,
                          uint64_t *plain_bytes, struct tw_error *err)
{
    const size_t start = out->size;

    if (column->type == TW_PARQUET_TEXT && !add_dictionary_page(column, scratch, out, err))
        return false;
    tw_thrift_begin(metadata, 0);
    tw_thrift_i64(metadata, 2, 0); /* An obsolete offset, which is required. */
    tw_thrift_begin(metadata, 3);
    write_layout(column, offset, out->size - start, metadata);
    write_statistics(column, &scratch->plain, metadata);
    tw_thrift_end(metadata);
    tw_thrift_end(metadata);
    *plain_bytes += column->chunk.plain_bytes;

    column->chunk = (struct tw_parquet_chunk){ 0 };
    if (column->known)
        memset(column->known, 0, KNOWN_BYTES);
    tw_names_free(&column->dictionary);
    return tw_buffer_check(out, err) && tw_buffer_check(metadata->out, err);
}

void tw_parquet_describe(const struct tw_parquet_column *column, struct tw_thrift *metadata)
{
    tw_thrift_begin(metadata, 0);
    tw_thrift_i32(metadata, 1, physical_types[column->type]);
    tw_thrift_i32(metadata, 3, OPTIONAL);
    tw_thrift_binary(metadata, 4, column->name);
    if (column->type == TW_PARQUET_TEXT) {
        tw_thrift_i32(metadata, 6, UTF8);
        tw_thrift_begin(metadata, 10); /* The same as a LogicalType: STRING. */
        tw_thrift_begin(metadata, 1);
        tw_thrift_end(metadata);
        tw_thrift_end(metadata);
    }
    tw_thrift_end(metadata);
}
