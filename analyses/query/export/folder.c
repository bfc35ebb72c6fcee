/* A note is "source=HASH query=HASH made_from=HASH types=DIGITS". */
#include "analyses/query/export/folder.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "analyses/common/tables/schema.h"
#include "analyses/query/export/staged_file.h"
#include "base/text/escape.h"

enum { MAX_STEM_BYTES = 200, HASH_DIGITS = 16 };

#define SOURCE_PART_BYTES (sizeof "source=" + HASH_DIGITS)
#define QUERY_PART_BYTES (sizeof "query=" + HASH_DIGITS)

bool tw_types_widen(char types[TW_MAX_EXPORTED_COLUMNS], const char *other)
{
    const size_t count = strlen(types);
    bool grew = false;

    for (size_t i = 0; other[i] && i + 1 < TW_MAX_EXPORTED_COLUMNS; i++) {
        if (i >= count)
            types[i] = types[i + 1] = '\0';
        const char digit = (char)TW_MIN(TW_MAX(other[i], '0'), '0' + TW_PARQUET_TEXT);

        grew |= digit > types[i];
        types[i] = (char)TW_MAX(types[i], digit);
    }
    return grew;
}

static uint64_t mix(uint64_t hash, const char *text)
{
    return tw_hash_pair(hash, tw_hash(tw_str_of(text), TW_HASH_STABLE), TW_HASH_STABLE);
}

/* The note up to the types. */
static void begin_note(const struct tw_export_file *file, char *note)
{
    const struct tw_dataset dataset = file->dataset;
    const struct tw_sql_table *table = tw_sql_table_named(tw_str_of(dataset.name));
    uint64_t made_from = mix(file->stamp, TW_VERSION);

    for (size_t i = 0; i < tw_analysis_count; i++)
        made_from = tw_hash_pair(made_from, tw_analyses[i]->version, TW_HASH_STABLE);
    for (size_t i = 0; table && tw_sql_column_at(table, i); i++)
        made_from = mix(made_from, tw_sql_column_at(table, i)->name);
    snprintf(note, TW_PARQUET_MAX_NOTE_BYTES,
             "source=%016" PRIx64 " query=%016" PRIx64 " made_from=%016" PRIx64 " types=",
             mix(0, file->source), mix(0, dataset.query ? dataset.query : ""), made_from);
}

/* Readers pass over names that start with '.' or '_', and take some characters for patterns or
 * partitions. */
static bool name_file(const struct tw_export_file *file, bool with_hash, struct tw_path *path,
                      struct tw_error *err)
{
    struct tw_str rest = tw_path_base(file->source);
    char stem[MAX_STEM_BYTES + sizeof(uint32_t)];
    char hash[HASH_DIGITS + 2] = "";
    int size = 0;

    for (struct tw_str bytes; rest.size && size < MAX_STEM_BYTES; size += (int)bytes.size) {
        wint_t code = tw_take_character(&rest, &bytes);

        if (code == WEOF || code < ' ' || strchr("/\\*?[]{}=:", bytes.data[0]))
            bytes = TW_STR("_");
        memcpy(stem + size, bytes.data, bytes.size);
    }
    if (with_hash)
        snprintf(hash, sizeof hash, "-%016" PRIx64, mix(0, file->source));
    return tw_path_format(path, err, "%s/%s/%s%.*s%s.parquet", file->folder, file->dataset.name,
                          !size || strchr("._-", stem[0]) ? "trace" : "", size, stem, hash);
}

static bool read_note_at(int folder, const char *name, char *note)
{
    int fd = openat(folder, name, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    bool has_note = fd >= 0 && tw_parquet_read_note(fd, note);

    tw_close(fd);
    return has_note;
}

enum owner { NOBODY, THIS_SOURCE, ANOTHER };

/* For this source's file, it sets `is_current` and `types`. */
static enum owner examine(struct tw_export_file *file, const char *path)
{
    char wanted[TW_PARQUET_MAX_NOTE_BYTES];
    char found[TW_PARQUET_MAX_NOTE_BYTES];
    bool has_note = read_note_at(AT_FDCWD, path, found);

    begin_note(file, wanted);
    if (!has_note || strncmp(found, wanted, SOURCE_PART_BYTES) != 0)
        return access(path, F_OK) == 0 ? ANOTHER : NOBODY;
    if (file->stamp && strncmp(found, wanted, strlen(wanted)) == 0) {
        tw_types_widen(file->types, found + strlen(wanted));
        file->is_current = !tw_types_widen(file->types, file->least_types);
    }
    return THIS_SOURCE;
}

bool tw_export_file_find(struct tw_export_file *file, struct tw_error *err)
{
    struct tw_path plain;

    file->is_current = false;
    file->types[0] = '\0';
    if (!name_file(file, false, &plain, err) || !name_file(file, true, &file->path, err))
        return false;
    file->exists = examine(file, file->path.text) != NOBODY;
    if (file->exists)
        return true;
    enum owner owner = examine(file, plain.text);

    file->exists = owner == THIS_SOURCE;
    if (file->exists || (owner == NOBODY && !file->shares_name))
        file->path = plain;
    return true;
}

bool tw_export_survey(const char *folder, struct tw_dataset dataset,
                      char types[TW_MAX_EXPORTED_COLUMNS], struct tw_error *discord)
{
    char wanted[TW_PARQUET_MAX_NOTE_BYTES];
    char found[TW_PARQUET_MAX_NOTE_BYTES];
    struct tw_path path;
    bool agree = true;
    DIR *entries =
        tw_path_format(&path, discord, "%s/%s", folder, dataset.name) ? opendir(path.text) : NULL;

    begin_note(&(struct tw_export_file){ .dataset = dataset, .source = "" }, wanted);
    types[0] = '\0';
    for (const struct dirent *entry; entries && (entry = readdir(entries));) {
        if (entry->d_name[0] == '.' || !read_note_at(dirfd(entries), entry->d_name, found))
            continue;
        if (strlen(found) < strlen(wanted) ||
            memcmp(found + SOURCE_PART_BYTES, wanted + SOURCE_PART_BYTES, QUERY_PART_BYTES) != 0) {
            agree = false;
            continue;
        }
        agree &= !types[0] || strcmp(types, found + strlen(wanted)) == 0;
        tw_types_widen(types, found + strlen(wanted));
    }
    if (entries)
        closedir(entries);
    return agree || tw_fail(discord, TW_ERR_CONFLICT,
                            "'%.300s' has files of other traces, with narrower types or of another "
                            "query; export those traces again, or remove their files",
                            path.text);
}

static bool write_query(struct tw_export_file *file, const struct tw_export_input *input,
                        struct tw_byte_sink out, struct tw_error *err)
{
    const size_t least_count = strlen(file->least_types);
    struct tw_rowset rowset = { 0 };
    char note[TW_PARQUET_MAX_NOTE_BYTES];
    bool ok = tw_export_rows(input, file->dataset, &rowset, err) &&
              (rowset.columns.count < TW_MAX_EXPORTED_COLUMNS ||
               tw_fail(err, TW_ERR_LIMIT, "the query has too many columns"));

    for (size_t i = 0; ok && i < rowset.columns.count; i++) {
        if (i < least_count)
            tw_rowset_widen(&rowset.columns.items[i], file->least_types[i] - '0');
        file->types[i] = (char)('0' + rowset.columns.items[i].type);
        file->types[i + 1] = '\0';
    }
    begin_note(file, note);
    memcpy(note + strlen(note), file->types, strlen(file->types) + 1);
    ok = ok && tw_rowset_write_parquet(&rowset, tw_str_of(note), out, err);
    tw_rowset_free(&rowset);
    return ok;
}

/* Another process may have taken the name meanwhile, for this source or for another. */
static bool publish(struct tw_export_file *file, struct tw_staged_file *staged,
                    struct tw_error *err)
{
    struct tw_export_file now = *file;

    if (tw_staged_publish(staged, file->path.text, file->exists, err))
        return true;
    if (err->code != TW_ERR_CONFLICT || !tw_export_file_find(&now, err))
        return false;
    file->path = now.path;
    return tw_staged_publish(staged, now.path.text, now.exists, err);
}

/* Writes one file after another, and then publishes them: their syncs cost far less together. */
struct writer {
    struct tw_export_file *const *files;
    struct tw_staged_file *staged; /* One for each. */
    size_t count, opened_count, whole_count;
};

static bool open_staged(struct writer *writer, struct tw_error *err)
{
    const struct tw_export_file *file = writer->files[writer->whole_count];
    struct tw_path folder;

    return writer->opened_count > writer->whole_count ||
           (tw_path_format(&folder, err, "%s/%s", file->folder, file->dataset.name) &&
            tw_staged_open(&writer->staged[writer->opened_count++], folder.text,
                           tw_str_of(file->source), err));
}

static bool add_bytes(void *context, struct tw_str bytes, struct tw_error *err)
{
    struct writer *writer = context;

    if (!bytes.size)
        return true;
    if (writer->whole_count == writer->count)
        return tw_fail(err, TW_ERR_IO, "the query sent a file too many");
    bool ok = open_staged(writer, err) &&
              tw_staged_write(&writer->staged[writer->whole_count], bytes, err);

    writer->files[writer->whole_count]->is_unwritable = !ok;
    return ok;
}

static bool end_file(struct writer *writer, struct tw_error *err)
{
    if (writer->opened_count == writer->whole_count)
        return tw_fail(err, TW_ERR_IO, "the query sent an empty file");
    tw_staged_start_sync(&writer->staged[writer->whole_count++]);
    return true;
}

static bool publish_whole(const struct writer *writer, struct tw_error *err)
{
    bool ok = true;

    for (size_t i = 0; ok && i < writer->whole_count; i++) {
        ok = tw_staged_sync(&writer->staged[i], err);
        writer->files[i]->is_unwritable = !ok;
    }
    for (size_t i = 0; ok && i < writer->whole_count; i++) {
        ok = publish(writer->files[i], &writer->staged[i], err);
        writer->files[i]->is_unwritable = !ok;
        writer->files[i]->exists |= ok;
    }
    return ok;
}

static bool add_table_bytes(void *writer, struct tw_str bytes, struct tw_error *err)
{
    return bytes.size ? add_bytes(writer, bytes, err) : end_file(writer, err);
}

static bool write_tables(struct writer *writer, const struct tw_export_input *input,
                         struct tw_error *err)
{
    struct tw_buffer names = { 0 };
    struct tw_buffer notes = { 0 };
    char note[TW_PARQUET_MAX_NOTE_BYTES];

    for (size_t i = 0; i < writer->count; i++) {
        begin_note(writer->files[i], note);
        tw_buffer_printf(&names, "%s\n", writer->files[i]->dataset.name);
        tw_buffer_printf(&notes, "%s\n", note);
    }
    bool ok =
        tw_buffer_check(&names, err) && tw_buffer_check(&notes, err) &&
        tw_export_tables_as_parquet(input, tw_buffer_str(&names).data, tw_buffer_str(&notes).data,
                                    (struct tw_byte_sink){ add_table_bytes, writer }, err);

    tw_buffer_free(&names);
    tw_buffer_free(&notes);
    return ok;
}

bool tw_export_files_write(struct tw_export_file *const *files, size_t count,
                           const struct tw_export_input *input, struct tw_error *err)
{
    struct writer writer = { files, tw_alloc(count, sizeof *writer.staged, err), count };

    if (!writer.staged)
        return false;
    bool ok =
        files[0]->dataset.query
            ? write_query(files[0], input, (struct tw_byte_sink){ add_bytes, &writer }, err) &&
                  end_file(&writer, err)
            : write_tables(&writer, input, err);

    if (!ok)
        tw_error_set(err, err->code, "%s: %s",
                     files[TW_MIN(writer.whole_count, count - 1)]->dataset.name, err->message);
    ok = publish_whole(&writer, err) && ok;
    for (size_t i = 0; i < writer.opened_count; i++)
        tw_staged_close(&writer.staged[i]);
    free(writer.staged);
    return ok;
}
