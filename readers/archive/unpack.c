#include "readers/archive/unpack.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/child.h"
#include "readers/archive/wire.h"
#include "readers/reader.h"

enum { ENTRY_BYTES = 4096 }; /* What a file or folder takes, however small. */

struct writer {
    const struct tw_unpacking *unpacking;
    size_t entries;
    int file;
};

static bool refuse(struct tw_str name, const char *why, struct tw_error *err)
{
    name.size = TW_MIN(name.size, 300);
    return tw_fail(err, TW_ERR_INVALID, "cannot unpack '%.*s': %s", TW_STR_ARG(name), why);
}

bool tw_fail_to_store(struct tw_error *err)
{
    return tw_fail_errno(err, errno == ENOSPC || errno == EDQUOT ? TW_ERR_LIMIT : TW_ERR_IO,
                         "cannot store the upload");
}

static bool fail_to_make(struct tw_str name, struct tw_error *err)
{
    if (errno == EEXIST || errno == ENOTDIR)
        return refuse(name, "the archive has that name twice", err);
    if (errno == ENAMETOOLONG)
        return refuse(name, "the name is too long", err);
    return tw_fail_to_store(err);
}

static bool count_entry(struct writer *writer, struct tw_error *err)
{
    if (++writer->entries > TW_MAX_ARCHIVE_ENTRIES)
        return tw_fail(err, TW_ERR_LIMIT, "the archive has more than %d entries",
                       TW_MAX_ARCHIVE_ENTRIES);
    return writer->unpacking->charge(writer->unpacking->context, ENTRY_BYTES, err);
}

/* Since no link is ever made, a path without ".." stays inside. */
static bool make_entry(struct writer *writer, struct tw_str name, bool is_file,
                       struct tw_error *err)
{
    struct tw_path path;
    unsigned depth = 0;

    if (tw_str_starts(name, TW_STR("/")))
        return refuse(name, "the path is absolute", err);
    if (!count_entry(writer, err) || !tw_path_format(&path, err, "%s", writer->unpacking->folder))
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

static bool take_message(struct writer *writer, struct tw_str message, struct tw_error *err)
{
    if (tw_str_take_char(&message, TW_ARCHIVE_DATA))
        return writer->unpacking->charge(writer->unpacking->context, message.size, err) &&
               (tw_write_all(writer->file, message) || tw_fail_to_store(err));
    tw_close(writer->file);
    writer->file = -1;
    if (tw_str_take_char(&message, TW_ARCHIVE_OTHER))
        return refuse(message, "it is a link or a special file", err);
    bool is_file = tw_str_take_char(&message, TW_ARCHIVE_FILE);

    if (!is_file)
        tw_str_take_char(&message, TW_ARCHIVE_FOLDER);
    return make_entry(writer, message, is_file, err);
}

bool tw_archive_unpack(const struct tw_unpacking *unpacking, bool *is_archive, struct tw_error *err)
{
    const struct tw_child_options options = {
        .program = "tracewell-archive",
        .role = "the archive reader",
        .limits = { .memory_bytes = TW_MIB(512),
                    .message_bytes = 1 + TW_ARCHIVE_PIECE_BYTES,
                    .silence_ms = 120000,
                    .silence_cpu_ms = 20000 },
        .cancel = unpacking->cancel,
        .files = { unpacking->archive },
        .file_count = 1,
    };
    struct writer writer = { unpacking, .file = -1 };
    struct tw_buffer message = { 0 };

    *is_archive = false;
    if (!TW_HAVE_ARCHIVE)
        return true;
    struct tw_child *child = tw_child_start(&options, err);
    enum tw_step step = TW_STEP_FAILED;

    while (child && (step = tw_child_receive(child, &message, err)) == TW_STEP_ITEM &&
           take_message(&writer, tw_buffer_str(&message), err))
        *is_archive = true;
    tw_child_destroy(child);
    tw_buffer_free(&message);
    tw_close(writer.file);
    return step == TW_STEP_END;
}

/* What one folder holds, but for what archivers add of their own. */
struct survey {
    unsigned entries, traces;
    struct tw_path last, last_trace;
};

static bool survey_folder(const char *folder, struct survey *survey, struct tw_error *err)
{
    DIR *listing = opendir(folder);
    struct tw_error no_trace;

    if (!listing)
        return false; /* A file, and `err` already says why that is no trace. */
    for (const struct dirent *entry; survey->traces < 2 && (entry = readdir(listing));) {
        if (entry->d_name[0] == '.' || strcmp(entry->d_name, "__MACOSX") == 0 ||
            !tw_path_format(&survey->last, &no_trace, "%s/%s", folder, entry->d_name))
            continue;
        survey->entries++;
        if (tw_reader_find(survey->last.text, &no_trace)) {
            survey->traces++;
            survey->last_trace = survey->last;
        }
    }
    closedir(listing);
    if (survey->traces > 1)
        return tw_fail(err, TW_ERR_INVALID, "the archive holds several traces; upload each alone");
    return survey->traces || survey->entries == 1 ||
           tw_fail(err, TW_ERR_UNSUPPORTED,
                   "Trace type not supported: the archive holds no known trace");
}

bool tw_archive_find_trace(const char *folder, struct tw_path *trace, struct tw_error *err)
{
    if (!tw_path_format(trace, err, "%s", folder))
        return false;
    while (!tw_reader_find(trace->text, err)) {
        struct survey survey = { 0 };

        if (!survey_folder(trace->text, &survey, err))
            return false;
        *trace = survey.traces ? survey.last_trace : survey.last;
    }
    return true;
}
