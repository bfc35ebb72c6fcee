#include "readers/common/archive/unpack.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "readers/common/archive/search.h"
#include "readers/common/input/input.h"
#include "readers/common/input/libarchive.h"

enum { ENTRY_BYTES = 4096 }; /* What a file or folder takes, however small. */
/* An archive, with all those in it, may unpack to this much and this many times its size more. */
enum { FREE_EXPANSION_MIB = 64, EXPANSION_RATIO = 200 };
enum { MOST_NESTED = 3 }; /* A CI service hands out a tar file inside a zip. */

struct writer {
    const struct tw_unpacking *unpacking;
    struct tw_contents *contents;
    struct tw_path folder;
    uint64_t most_bytes;
    size_t entries;
    int file;
};

/* The oldest tar format has no magic number, so it is recognised by its header's checksum. */
static bool starts_tar(struct tw_str head)
{
    enum { HEADER_BYTES = 512, SUM_AT = 148, SUM_BYTES = 8 };
    char stored[SUM_BYTES + 1] = "";
    unsigned long sum = 0;

    if (head.size < HEADER_BYTES || !memchr(head.data, '\0', HEADER_BYTES))
        return false;
    memcpy(stored, head.data + SUM_AT, SUM_BYTES);
    for (size_t at = 0; at < HEADER_BYTES; at++)
        sum += at >= SUM_AT && at < SUM_AT + SUM_BYTES ? ' ' : (uint8_t)head.data[at];
    return strtoul(stored, NULL, 8) == sum;
}

bool tw_is_archive(struct tw_str head)
{
    return tw_str_starts(head, TW_STR("PK\3\4")) || tw_str_starts(head, TW_STR("PK\5\6")) ||
           starts_tar(head);
}

static bool refuse(struct tw_str name, const char *why, struct tw_error *err)
{
    name.size = TW_MIN(name.size, 300);
    return tw_fail(err, TW_ERR_INVALID, "cannot unpack '%.*s': %s", TW_STR_ARG(name), why);
}

bool tw_fail_to_store(struct tw_error *err)
{
    return tw_fail_errno(err, errno == ENOSPC || errno == EDQUOT ? TW_ERR_LIMIT : TW_ERR_IO,
                         "cannot store the trace");
}

static bool fail_to_make(struct tw_str name, struct tw_error *err)
{
    if (errno == EEXIST || errno == ENOTDIR)
        return refuse(name, "the archive has that name twice", err);
    if (errno == ENAMETOOLONG)
        return refuse(name, "the name is too long", err);
    return tw_fail_to_store(err);
}

static bool charge(struct writer *writer, uint64_t bytes, struct tw_error *err)
{
    const struct tw_unpacking *unpacking = writer->unpacking;

    writer->contents->bytes += bytes;
    if (writer->contents->bytes > writer->most_bytes)
        return tw_fail(err, TW_ERR_LIMIT,
                       "The archive unpacks to over %d times its size; use it uncompressed",
                       EXPANSION_RATIO);
    return !unpacking->reserve ||
           unpacking->reserve(unpacking->context, writer->contents->bytes, err);
}

static bool count_entry(struct writer *writer, struct tw_error *err)
{
    if (++writer->entries > TW_MAX_ARCHIVE_ENTRIES)
        return tw_fail(err, TW_ERR_LIMIT, "the archive has more than %d entries",
                       TW_MAX_ARCHIVE_ENTRIES);
    return charge(writer, ENTRY_BYTES, err);
}

/* Since no link is ever made, a path without ".." stays inside. */
static bool make_entry(struct writer *writer, struct tw_str name, bool is_file,
                       struct tw_error *err)
{
    struct tw_path path;
    unsigned depth = 0;

    if (tw_str_starts(name, TW_STR("/")))
        return refuse(name, "the path is absolute", err);
    if (!count_entry(writer, err) || !tw_path_format(&path, err, "%s", writer->folder.text))
        return false;
    for (struct tw_str rest = name; rest.size;) {
        struct tw_str part = tw_str_take_until(&rest, '/');
        struct tw_path parent = path;

        if (tw_str_equal(part, TW_STR("..")) || memchr(part.data, '\0', part.size))
            return refuse(name, "the path leaves the archive's folder", err);
        if (++depth > TW_MAX_ARCHIVE_DEPTH)
            return refuse(name, "the path is too deep", err);
        if (!tw_path_format(&path, err, "%s/%.*s", parent.text, TW_STR_ARG(part)))
            return false;
        if (is_file && !rest.size)
            break;
        bool is_new = mkdir(path.text, 0700) == 0;

        if (!is_new && errno != EEXIST)
            return fail_to_make(name, err);
        if (is_new && rest.size && !count_entry(writer, err))
            return false;
    }
    if (is_file)
        writer->file = open(path.text, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    return !is_file || writer->file >= 0 || fail_to_make(name, err);
}

static void note_damage(struct tw_damage *damage, struct tw_str message)
{
    bool is_cut = message.data[0] == TW_ARCHIVE_CUT;

    if (damage->kind)
        return;
    damage->kind = is_cut ? TW_WARN_CUT_SHORT : TW_WARN_DAMAGED_ARCHIVE;
    snprintf(damage->meaning, sizeof damage->meaning, "the archive is %s (%.*s)",
             is_cut ? "cut short" : "damaged", TW_STR_ARG(tw_str_skip(message, 1)));
}

static bool take_message(struct writer *writer, struct tw_str message, struct tw_error *err)
{
    if (tw_str_take_char(&message, TW_ARCHIVE_DATA))
        return charge(writer, message.size, err) &&
               (tw_write_all(writer->file, message) || tw_fail_to_store(err));
    tw_close(writer->file);
    writer->file = -1;
    if (message.size &&
        (message.data[0] == TW_ARCHIVE_CUT || message.data[0] == TW_ARCHIVE_DAMAGED)) {
        note_damage(&writer->contents->damage, message);
        return true;
    }
    if (tw_str_take_char(&message, TW_ARCHIVE_OTHER))
        return refuse(message, "it is a link or a special file", err);
    bool is_file = tw_str_take_char(&message, TW_ARCHIVE_FILE);

    if (!is_file)
        tw_str_take_char(&message, TW_ARCHIVE_FOLDER);
    return make_entry(writer, message, is_file, err);
}

static bool feed(void *input, struct tw_str *piece, struct tw_error *err)
{
    if (!tw_input_peek(input, TW_ARCHIVE_PIECE_BYTES, piece, err))
        return false;
    tw_input_skip(input, piece->size);
    return true;
}

/* The child gets plain bytes, so an archive may be compressed in any way that a trace may. */
static bool unpack_one(struct writer *writer, const struct tw_source *source, struct tw_error *err)
{
    struct tw_damage *damage = &writer->contents->damage;
    int file = tw_open_regular(source->path, err);
    struct tw_input *input = file < 0 ? NULL : tw_input_open(source, err);
    struct tw_child *child =
        input ? tw_libarchive_start(TW_ARCHIVE_UNPACK, file, source->cancel, err) : NULL;
    struct tw_buffer message = { 0 };
    enum tw_step step = TW_STEP_FAILED;

    while (child &&
           (step = tw_libarchive_receive(child, feed, input, &message, err)) == TW_STEP_ITEM &&
           take_message(writer, tw_buffer_str(&message), err))
        continue;
    /* Damage to the compression is the cause of any that libarchive then finds. */
    if (input && tw_input_flaws(input)->kind)
        *damage = *tw_input_flaws(input);
    damage->has_padding |= input && tw_input_flaws(input)->has_padding;
    writer->contents->damage_offset = input ? tw_input_offset(input) : 0;
    tw_child_destroy(child);
    tw_input_close(input);
    tw_buffer_free(&message);
    tw_close(file);
    tw_close(writer->file);
    writer->file = -1;
    return step == TW_STEP_END;
}

static bool fail_damaged(const struct tw_damage *damage, struct tw_error *err)
{
    return tw_fail(err, TW_ERR_UNREADABLE, "cannot unpack the archive: %s", damage->meaning);
}

bool tw_archive_unpack(const struct tw_unpacking *unpacking, struct tw_contents *contents,
                       struct tw_error *err)
{
    struct writer writer = { unpacking, contents, .file = -1 };
    struct tw_source source = *unpacking->archive;
    struct stat status = { 0 };

    *contents = (struct tw_contents){ 0 };
    stat(source.path, &status);
    writer.most_bytes = TW_MIB(FREE_EXPANSION_MIB) + (uint64_t)status.st_size * EXPANSION_RATIO;
    if (!tw_path_format(&writer.folder, err, "%s", unpacking->folder))
        return false;
    for (int depth = 0; depth < MOST_NESTED; depth++) {
        if (!unpack_one(&writer, &source, err))
            return false;
        if (depth && stat(source.path, &status) == 0 && unlink(source.path) == 0)
            contents->bytes -= (uint64_t)status.st_size;
        if (contents->damage.kind && !unpacking->survives_damage)
            return fail_damaged(&contents->damage, err);
        if (!tw_archive_search(writer.folder.text, unpacking, contents, err))
            return contents->damage.kind && err->code == TW_ERR_UNSUPPORTED &&
                   fail_damaged(&contents->damage, err);
        if (!contents->format || !contents->format->contents)
            return true;
        source.path = contents->trace.text;
        if (!tw_path_format(&writer.folder, err, "%s.d", source.path))
            return false;
        if (mkdir(writer.folder.text, 0700) != 0)
            return fail_to_make(tw_path_base(writer.folder.text), err);
    }
    return tw_fail(err, TW_ERR_LIMIT, "archives lie more than %d deep in one another", MOST_NESTED);
}
