/* A file is the magic, the chunks of each row group, a FileMetaData, its size and the magic. The
 * numbers of fields are those of parquet.thrift, in apache/parquet-format. */
#include "base/parquet/writer.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/parquet/encodings.h"

#define MAGIC "PAR1"
#define NOTE_KEY "tracewell"

/* A page or a group ends at the first limit that it reaches. All but rows are of all columns. */
enum { PAGE_CELLS = 1 << 18, GROUP_ROWS = 1 << 19 };
#define GROUP_BYTES TW_MIB(16)

struct tw_parquet {
    struct tw_byte_sink sink;
    uint64_t file_bytes, file_rows;
    size_t group_rows, most_page_rows, text_bytes;
    size_t group_count;
    struct tw_buffer groups; /* The RowGroup of each. */
    struct tw_buffer out;
    struct tw_parquet_scratch scratch;
    size_t column_count;
    struct tw_parquet_column columns[];
};

static bool flush(struct tw_parquet *parquet, struct tw_buffer *bytes, struct tw_error *err)
{
    bool ok = tw_buffer_check(bytes, err) &&
              parquet->sink.write(parquet->sink.context, tw_buffer_str(bytes), err);

    parquet->file_bytes += bytes->size;
    tw_buffer_free(bytes);
    return ok;
}

struct tw_parquet *tw_parquet_create(const struct tw_parquet_field *fields, size_t count,
                                     struct tw_byte_sink sink, struct tw_error *err)
{
    struct tw_parquet *parquet =
        tw_alloc(1, sizeof *parquet + count * sizeof *parquet->columns, err);

    if (!parquet)
        return NULL;
    parquet->sink = sink;
    parquet->column_count = count;
    parquet->most_page_rows = TW_MIN(PAGE_CELLS / (count + 1) + 1, TW_PARQUET_PAGE_ROWS);
    tw_buffer_add_str(&parquet->out, TW_STR(MAGIC));
    parquet->scratch.zstd = ZSTD_createCCtx();
    bool ok = parquet->scratch.zstd || tw_fail_memory(err);

    for (size_t i = 0; ok && i < count; i++) {
        parquet->columns[i] = (struct tw_parquet_column){ fields[i].name, fields[i].type,
                                                          .text_bytes = &parquet->text_bytes };
        ok = tw_parquet_column_start(&parquet->columns[i], parquet->most_page_rows, err);
    }
    if (ok)
        return parquet;
    tw_parquet_destroy(parquet);
    return NULL;
}

void tw_parquet_destroy(struct tw_parquet *parquet)
{
    if (!parquet)
        return;
    for (size_t i = 0; i < parquet->column_count; i++)
        tw_parquet_column_free(&parquet->columns[i]);
    ZSTD_freeCCtx(parquet->scratch.zstd);
    tw_buffer_free(&parquet->scratch.plain);
    tw_buffer_free(&parquet->scratch.compressed);
    tw_buffer_free(&parquet->groups);
    tw_buffer_free(&parquet->out);
    free(parquet);
}

struct tw_parquet_column *tw_parquet_columns(struct tw_parquet *parquet)
{
    return parquet->columns;
}

static size_t count_held_bytes(const struct tw_parquet *parquet)
{
    size_t bytes = 0;

    for (size_t i = 0; i < parquet->column_count; i++) {
        const struct tw_parquet_column *column = &parquet->columns[i];

        bytes += column->pages.size + column->dictionary.bytes.size;
    }
    return bytes;
}

static bool end_pages(struct tw_parquet *parquet, struct tw_error *err)
{
    const size_t rows = parquet->column_count ? parquet->columns[0].page.row_count : 0;

    for (size_t i = 0; rows && i < parquet->column_count; i++) {
        if (!tw_parquet_end_page(&parquet->columns[i], &parquet->scratch, err))
            return false;
    }
    parquet->group_rows += rows;
    parquet->text_bytes = 0;
    return true;
}

static bool end_group(struct tw_parquet *parquet, struct tw_error *err)
{
    struct tw_thrift metadata = { &parquet->groups };
    uint64_t plain_bytes = 0;

    tw_thrift_begin(&metadata, 0);
    tw_thrift_list(&metadata, 1, TW_THRIFT_STRUCT, parquet->column_count);
    for (size_t i = 0; i < parquet->column_count; i++) {
        if (!tw_parquet_end_chunk(&parquet->columns[i], &parquet->scratch,
                                  parquet->file_bytes + parquet->out.size, &parquet->out, &metadata,
                                  &plain_bytes, err) ||
            !flush(parquet, &parquet->out, err) || !flush(parquet, &parquet->columns[i].pages, err))
            return false;
    }
    tw_thrift_i64(&metadata, 2, plain_bytes);
    tw_thrift_i64(&metadata, 3, parquet->group_rows);
    tw_thrift_end(&metadata);
    parquet->file_rows += parquet->group_rows;
    parquet->group_rows = 0;
    parquet->group_count++;
    return tw_buffer_check(&parquet->groups, err);
}

size_t tw_parquet_page_rows(const struct tw_parquet *parquet)
{
    return parquet->most_page_rows;
}

bool tw_parquet_end_rows(struct tw_parquet *parquet, struct tw_error *err)
{
    return end_pages(parquet, err) &&
           ((parquet->group_rows < GROUP_ROWS && count_held_bytes(parquet) < GROUP_BYTES) ||
            end_group(parquet, err));
}

size_t tw_parquet_group(const struct tw_parquet *parquet)
{
    return parquet->group_count;
}

bool tw_parquet_add_row(struct tw_parquet *parquet, const struct tw_cell *cells,
                        struct tw_error *err)
{
    struct tw_parquet_column *columns = parquet->columns;

    for (size_t i = 0; i < parquet->column_count; i++)
        tw_parquet_put(&columns[i], tw_parquet_value_of(&columns[i], &cells[i], 0));
    return (columns->page.row_count < parquet->most_page_rows &&
            !tw_parquet_text_is_full(columns)) ||
           tw_parquet_end_rows(parquet, err);
}

static void write_schema(const struct tw_parquet *parquet, struct tw_thrift *metadata)
{
    tw_thrift_list(metadata, 2, TW_THRIFT_STRUCT, parquet->column_count + 1);
    tw_thrift_begin(metadata, 0);
    tw_thrift_binary(metadata, 4, TW_STR("schema"));
    tw_thrift_i32(metadata, 5, parquet->column_count);
    tw_thrift_end(metadata);
    for (size_t i = 0; i < parquet->column_count; i++)
        tw_parquet_describe(&parquet->columns[i], metadata);
}

/* Without these, readers distrust the statistics. */
static void write_column_orders(const struct tw_parquet *parquet, struct tw_thrift *metadata)
{
    tw_thrift_list(metadata, 7, TW_THRIFT_STRUCT, parquet->column_count);
    for (size_t i = 0; i < parquet->column_count; i++) {
        tw_thrift_begin(metadata, 0);
        tw_thrift_begin(metadata, 1); /* The order of its type. */
        tw_thrift_end(metadata);
        tw_thrift_end(metadata);
    }
}

static void write_note(struct tw_str note, struct tw_thrift *metadata)
{
    tw_thrift_list(metadata, 5, TW_THRIFT_STRUCT, 1);
    tw_thrift_begin(metadata, 0);
    tw_thrift_binary(metadata, 1, TW_STR(NOTE_KEY));
    tw_thrift_binary(metadata, 2, note);
    tw_thrift_end(metadata);
}

bool tw_parquet_finish(struct tw_parquet *parquet, struct tw_str note, struct tw_error *err)
{
    struct tw_buffer *out = &parquet->out;
    struct tw_thrift metadata = { out };
    uint8_t size[4];

    TW_ASSERT(note.size < TW_PARQUET_MAX_NOTE_BYTES);
    if (!end_pages(parquet, err) || (parquet->group_rows && !end_group(parquet, err)))
        return false;
    const size_t start = out->size;

    tw_thrift_begin(&metadata, 0);
    tw_thrift_i32(&metadata, 1, 2); /* The version. */
    write_schema(parquet, &metadata);
    tw_thrift_i64(&metadata, 3, parquet->file_rows);
    tw_thrift_list(&metadata, 4, TW_THRIFT_STRUCT, parquet->group_count);
    tw_buffer_add_str(out, tw_buffer_str(&parquet->groups));
    if (note.size)
        write_note(note, &metadata);
    tw_thrift_binary(&metadata, 6, TW_STR("tracewell version " TW_VERSION));
    write_column_orders(parquet, &metadata);
    tw_thrift_end(&metadata);
    tw_parquet_store_size(size, out->size - start);
    tw_buffer_add(out, size, sizeof size);
    tw_buffer_add_str(out, TW_STR(MAGIC));
    return flush(parquet, out, err);
}

/* Only the writer's name and three bytes for each column follow the note, so it is found from the
 * end. Earlier matches would be in statistics or names. */
bool tw_parquet_read_note(int fd, char note[TW_PARQUET_MAX_NOTE_BYTES])
{
    const struct tw_str key = TW_STR("\x18\x09" NOTE_KEY "\x18"); /* With the fields' headers. */
    char tail[3 * TW_PARQUET_MAX_NOTE_BYTES];
    const char *last = NULL;
    struct stat status;

    if (fstat(fd, &status) != 0)
        return false;
    ssize_t size = pread(fd, tail, sizeof tail, TW_MAX(status.st_size - (off_t)sizeof tail, 0));
    struct tw_str rest = { tail, (size_t)TW_MAX(size, 0) };

    if (!tw_str_ends(rest, TW_STR(MAGIC)))
        return false;
    while (tw_str_find(rest, key)) {
        last = tw_str_find(rest, key) + key.size;
        rest = tw_str_between(last, tw_str_end(rest));
    }
    struct tw_decoder in = tw_decoder_of(rest);
    struct tw_str text = tw_decode_sized(&in);

    if (!last || in.failed || text.size >= TW_PARQUET_MAX_NOTE_BYTES)
        return false;
    *(char *)mempcpy(note, text.data, text.size) = '\0';
    return true;
}
