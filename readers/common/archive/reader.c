#include "readers/common/archive/reader.h"

#include <stdio.h>
#include <sys/stat.h>

#include "base/os/confinement.h"

/* The form of the last chunk, whose batch has only notes on the archive. */
#define OWN_FORM UINT_MAX

struct reader {
    const struct tw_source *source;
    struct tw_archive_stamp stamp;
    struct tw_unpacked unpacked;
    struct tw_source inner_source;
    void *inner;
    bool ended;
};

struct tw_archive_stamp tw_archive_stamp_of(const char *path)
{
    struct tw_archive_stamp stamp = { "" };
    struct stat status;

    if (stat(path, &status) == 0)
        snprintf(stamp.text, sizeof stamp.text, "%lld bytes at %lld.%09ld",
                 (long long)status.st_size, (long long)status.st_mtim.tv_sec,
                 status.st_mtim.tv_nsec);
    return stamp;
}

bool tw_unpacked_create(struct tw_unpacked *unpacked, const struct tw_source *source,
                        struct tw_error *err)
{
    const struct tw_source unreported = { source->path, source->scratch_folder, source->cancel };
    const struct tw_unpacking unpacking = { &unreported, unpacked->folder.text,
                                            .survives_damage = true };
    struct tw_path scratch;
    struct tw_path folder;

    unpacked->folder.text[0] = '\0';
    if (!tw_path_resolve(&scratch, source->scratch_folder, err) ||
        !tw_path_format(&folder, err, "%s/unpacked-XXXXXX", scratch.text) ||
        !(mkdtemp(folder.text) || tw_fail_to_store(err)))
        return false;
    unpacked->folder = folder;
    tw_confinement_lend(folder.text);
    bool ok = tw_archive_unpack(&unpacking, &unpacked->contents, err);

    tw_confinement_lend(NULL);
    return ok;
}

void tw_unpacked_remove(const struct tw_unpacked *unpacked)
{
    if (unpacked->folder.text[0])
        tw_remove_tree(unpacked->folder.text);
}

/* Rewrites an error to name the archive, since users never see the folder that it was unpacked to.
 * Returns false. */
static bool name_archive(const struct reader *reader, struct tw_error *err)
{
    const char *folder = reader->unpacked.folder.text;
    const char *found = folder[0] ? strstr(err->message, folder) : NULL;

    if (found)
        return tw_fail(err, err->code, "%.*s%s%s", (int)(found - err->message), err->message,
                       reader->source->path, found + strlen(folder));
    if (strstr(err->message, reader->source->path))
        return false;
    return tw_fail(err, err->code, "cannot read '%.200s': %s", reader->source->path, err->message);
}

static bool probe(const struct tw_probe *probe)
{
    return tw_is_archive(probe->head);
}

static const struct tw_reader_class *contents(const void *state)
{
    return ((const struct reader *)state)->unpacked.contents.format;
}

static void close_archive(void *state)
{
    struct reader *reader = state;

    if (reader->inner)
        contents(reader)->close(reader->inner);
    tw_unpacked_remove(&reader->unpacked);
    free(reader);
}

static void *open_archive(const struct tw_source *source, struct tw_error *err)
{
    struct reader *reader = tw_alloc(1, sizeof *reader, err);

    if (!reader)
        return NULL;
    reader->source = source;
    reader->stamp = tw_archive_stamp_of(source->path);
    reader->inner_source = *source;
    reader->inner_source.path = reader->unpacked.contents.trace.text;
    if (tw_unpacked_create(&reader->unpacked, source, err)) {
        tw_confinement_lend(reader->unpacked.folder.text);
        reader->inner = contents(reader)->open(&reader->inner_source, err);
        tw_confinement_lend(NULL);
    }
    if (reader->inner)
        return reader;
    name_archive(reader, err);
    close_archive(reader);
    return NULL;
}

static void add_notes(const struct reader *reader, struct tw_notes *notes)
{
    const struct tw_contents *held = &reader->unpacked.contents;

    if (held->other_files)
        tw_notes_set(notes, TW_STR(TW_PROPERTY_ARCHIVE_STAMP), tw_str_of(reader->stamp.text));
    tw_damage_warn(&held->damage, held->damage_offset, notes);
}

static enum tw_step read_archive(void *state, struct tw_chunk *chunk, struct tw_batch *batch,
                                 struct tw_error *err)
{
    struct reader *reader = state;

    if (reader->ended)
        return TW_STEP_END;
    tw_confinement_lend(reader->unpacked.folder.text);
    enum tw_step step = contents(reader)->read(reader->inner, chunk, batch, err);

    tw_confinement_lend(NULL);
    if (step == TW_STEP_FAILED)
        name_archive(reader, err);
    if (step != TW_STEP_END)
        return step;
    reader->ended = true;
    tw_buffer_clear(&chunk->bytes);
    chunk->form = OWN_FORM;
    tw_batch_clear(batch);
    add_notes(reader, &batch->notes);
    return TW_STEP_ITEM;
}

static bool parse(const void *state, const struct tw_chunk *chunk, struct tw_batch *batch,
                  struct tw_error *err)
{
    const struct reader *reader = state;

    return chunk->form == OWN_FORM || !contents(reader)->parse ||
           contents(reader)->parse(reader->inner, chunk, batch, err) || name_archive(reader, err);
}

const struct tw_reader_class tw_archive_reader = {
    .id = "archive",
    .name = "an archive",
    .probe = probe,
    .missing_packages = TW_HAVE_ARCHIVE ? NULL : "libarchive-dev",
    .open = open_archive,
    .close = close_archive,
    .contents = contents,
    .read = read_archive,
    .parse = parse,
};
