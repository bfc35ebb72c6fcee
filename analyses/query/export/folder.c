/* A note is "source=HASH made_from=HASH types=DIGITS". */
#include "analyses/query/export/folder.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "analyses/common/tables/schema.h"
#include "analyses/query/export/staged_file.h"
#include "base/text/escape.h"

enum { MAX_STEM_BYTES = 200, HASH_DIGITS = 16 };

#define SOURCE_PART_BYTES (sizeof "source=" + HASH_DIGITS)

bool tw_types_widen(char types[TW_MAX_EXPORTED_COLUMNS], const char *other)
{
    const size_t count = strlen(types);
    bool grew = false;

    for (size_t i = 0; other[i] && i + 1 < TW_MAX_EXPORTED_COLUMNS; i++) {
        if (i >= count)
            types[i] = types[i + 1] = '\0';
        grew |= other[i] > types[i];
        types[i] = TW_MAX(types[i], other[i]);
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
    uint64_t made_from = mix(mix(file->stamp, TW_VERSION), dataset.query ? dataset.query : "");

    for (size_t i = 0; i < tw_analysis_count; i++)
        made_from = tw_hash_pair(made_from, tw_analyses[i]->version, TW_HASH_STABLE);
    for (size_t i = 0; table && tw_sql_column_at(table, i); i++)
        made_from = mix(made_from, tw_sql_column_at(table, i)->name);
    snprintf(note, TW_PARQUET_MAX_NOTE_BYTES,
             "source=%016" PRIx64 " made_from=%016" PRIx64 " types=", mix(0, file->source),
             made_from);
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

enum owner { NOBODY, THIS_SOURCE, ANOTHER };

/* For this source's file, it sets `is_current` and `types`. */
static enum owner examine(struct tw_export_file *file, const char *path)
{
    int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    char wanted[TW_PARQUET_MAX_NOTE_BYTES];
    char found[TW_PARQUET_MAX_NOTE_BYTES];
    bool has_note = fd >= 0 && tw_parquet_read_note(fd, found);

    tw_close(fd);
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

static bool write_query(struct tw_export_file *file, const struct tw_export_input *input,
                        char *note, struct tw_byte_sink out, struct tw_error *err)
{
    const size_t least_count = strlen(file->least_types);
    struct tw_rowset rowset = { 0 };
    bool ok = tw_export_rows(input, file->dataset, &rowset, err) &&
              (rowset.columns.count < TW_MAX_EXPORTED_COLUMNS ||
               tw_fail(err, TW_ERR_LIMIT, "the query has too many columns"));

    for (size_t i = 0; ok && i < rowset.columns.count; i++) {
        if (i < least_count)
            tw_rowset_widen(&rowset.columns.items[i], file->least_types[i] - '0');
        file->types[i] = (char)('0' + rowset.columns.items[i].type);
        file->types[i + 1] = '\0';
    }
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

bool tw_export_file_write(struct tw_export_file *file, const struct tw_export_input *input,
                          struct tw_error *err)
{
    struct tw_staged_file staged = { .fd = -1 };
    const struct tw_byte_sink out = tw_staged_sink(&staged);
    char note[TW_PARQUET_MAX_NOTE_BYTES];
    struct tw_path folder;

    begin_note(file, note);
    bool is_open = tw_path_format(&folder, err, "%s/%s", file->folder, file->dataset.name) &&
                   tw_staged_open(&staged, folder.text, tw_str_of(file->source), err);
    bool is_whole =
        is_open && (file->dataset.query
                        ? write_query(file, input, note, out, err)
                        : tw_export_table_as_parquet(input, file->dataset.name, note, out, err));
    bool ok = is_whole && publish(file, &staged, err);

    file->is_unwritable = !is_open || staged.has_failed || (is_whole && !ok);
    tw_staged_close(&staged);
    file->exists |= ok;
    return ok;
}
