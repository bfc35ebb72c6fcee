#include "analyses/workspace/archives.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/file.h>
#include <unistd.h>

#include "analyses/engine/folder.h"
#include "analyses/engine/provenance.h"
#include "analyses/workspace/folders.h"
#include "readers/common/archive/reader.h"

/* An archive that has an index holds one trace, and need not be unpacked to see that. */
static bool has_index(const char *data_folder, const char *path, const struct tw_stamp *stamp)
{
    struct tw_uuid name = tw_uuid_from_name(tw_str_of(path));
    struct tw_provenance stored = { 0 };
    enum tw_holding holding;
    struct tw_error none;
    struct tw_path folder;
    bool has = tw_folder_of(&folder, data_folder, &name, &none) &&
               tw_provenance_find(folder.text, &holding, &stored, &none) && holding &&
               stored.stamp == stamp->digest;

    tw_provenance_free(&stored);
    return has;
}

/* The lock is shared with other users, and keeps out eviction. */
static int share_folder(const char *folder, struct tw_error *err)
{
    while (tw_make_folders(folder, err)) {
        int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        struct stat status;
        bool is_locked = fd >= 0 && flock(fd, LOCK_SH) == 0 && fstat(fd, &status) == 0;

        if (is_locked && status.st_nlink)
            return fd;
        bool was_evicted = is_locked || errno == ENOENT;

        if (!was_evicted)
            tw_error_set_errno(err, TW_ERR_IO, "cannot lock '%s'", folder);
        tw_close(fd);
        if (!was_evicted)
            break;
    }
    return -1;
}

/* The record is "STAMP PATH": the stamp of `files` once they were whole, and from there the path of
 * the traces' folder. So files that a crash or an eviction has cut short are noticed. */
static bool is_whole(int record, const char *files, struct tw_path *traces)
{
    char text[sizeof *traces + 32];
    ssize_t size = pread(record, text, sizeof text, 0);
    struct tw_str rest = { text, (size_t)TW_MAX(size, 0) };
    struct tw_error gone;
    struct tw_stamp stamp;
    uint64_t digest;

    return tw_str_take_hex(&rest, &digest) && tw_str_take_char(&rest, ' ') &&
           tw_stamp_of(files, &stamp, &gone) && stamp.digest == digest &&
           tw_path_format(traces, &gone, "%s%.*s", files, TW_STR_ARG(rest));
}

/* Leaves `traces` empty unless there are several. What is wrong with any other archive is for its
 * reader to say. */
static bool unpack(const char *path, int record, const char *files, struct tw_path *traces,
                   struct tw_error *err)
{
    const struct tw_unpacking unpacking = { &(struct tw_source){ path }, files,
                                            .survives_damage = true, .takes_several = true };
    struct tw_contents contents;
    struct tw_stamp stamp;

    traces->text[0] = '\0';
    tw_remove_tree(files);
    if (!tw_make_folders(files, err))
        return false;
    if (!tw_archive_unpack(&unpacking, &contents, err) ||
        !tw_is_folder_of_traces(contents.trace.text, false))
        return true;
    if (contents.damage.kind)
        return tw_fail(err, TW_ERR_UNREADABLE, "cannot unpack '%.300s': %s", path,
                       contents.damage.meaning);
    *traces = contents.trace;
    return tw_stamp_of(files, &stamp, err) &&
           ((ftruncate(record, 0) == 0 &&
             dprintf(record, "%" PRIx64 " %s", stamp.digest, traces->text + strlen(files)) > 0) ||
            tw_fail_to_store(err));
}

/* The record's lock lets one process at a time do this. */
static bool fill(const char *path, const char *folder, struct tw_path *traces, struct tw_error *err)
{
    struct tw_path files, name;

    if (!tw_path_format(&files, err, "%s/files", folder) ||
        !tw_path_format(&name, err, "%s/record", folder))
        return false;
    int record = open(name.text, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    bool ok =
        ((record >= 0 && flock(record, LOCK_EX) == 0) || tw_fail_to_store(err)) &&
        (is_whole(record, files.text, traces) || unpack(path, record, files.text, traces, err));

    tw_close(record);
    return ok;
}

bool tw_archive_expand(const char *data_folder, const char *path, struct tw_path *traces, int *lock,
                       struct tw_error *err)
{
    struct tw_path resolved, key, folder, canonical;
    struct tw_error no_archive;
    struct tw_stamp stamp;

    *lock = -1;
    if (!tw_path_resolve(&resolved, path, &no_archive) ||
        tw_reader_find(resolved.text, &no_archive) != &tw_archive_reader ||
        !tw_stamp_of(resolved.text, &stamp, &no_archive) ||
        has_index(data_folder, resolved.text, &stamp))
        return true;
    if (!tw_path_format(&key, err, "%" PRIx64 "%s", stamp.digest, resolved.text))
        return false;
    struct tw_uuid name = tw_uuid_from_name(tw_str_of(key.text));
    int shared =
        tw_folder_of(&folder, data_folder, &name, err) ? share_folder(folder.text, err) : -1;
    bool ok = shared >= 0 && tw_path_resolve(&canonical, folder.text, err) &&
              fill(resolved.text, canonical.text, traces, err);

    if (ok && traces->text[0]) {
        tw_folder_touch(folder.text);
        *lock = shared;
        return true;
    }
    if (shared >= 0 && flock(shared, LOCK_EX | LOCK_NB) == 0)
        tw_remove_tree(folder.text);
    tw_close(shared);
    return ok;
}
