#include "readers/ctf/staging.h"

#include <fcntl.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/os/confinement.h"
#include "readers/common/subprocess/subprocess.h"
#include "readers/ctf/finder.h"
#include "readers/ctf/metadata.h"
#include "readers/ctf/packets.h"

#ifndef TW_HAVE_CTF2
#define TW_HAVE_CTF2 0
#endif

struct staging {
    const struct tw_source *source;
    struct tw_path from, to; /* The two roots, absolute. */
    const char *folder;
    unsigned sizes_at;
    uint64_t stream_bytes, packets;
    struct tw_buffer traces;
    struct tw_notes *notes;
};

bool tw_ctf_folder_has_trace(const char *path)
{
    struct tw_error unreadable;
    struct tw_path root;
    struct tw_ctf_finder finder;

    if (!tw_ctf_finder_open(&finder, path, &root, &unreadable))
        return false;
    bool found = tw_ctf_finder_next(&finder);

    tw_ctf_finder_close(&finder);
    return found;
}

static bool locate(const struct staging *staging, const struct tw_path *root, const char *name,
                   struct tw_path *path, struct tw_error *err)
{
    return tw_path_format(path, err, "%s/%s%s", root->text, staging->folder, name);
}

static int create_staged(const struct staging *staging, const char *name, struct tw_error *err)
{
    struct tw_path path;

    if (!locate(staging, &staging->to, name, &path, err))
        return -1;
    int fd = open(path.text, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

    if (fd < 0)
        tw_error_set_errno(err, TW_ERR_IO, "cannot create '%s'", path.text);
    return fd;
}

static bool read_metadata_file(const char *path, struct tw_buffer *file, struct tw_error *err)
{
    int fd = tw_open_regular(path, err);
    ssize_t got = 1;

    if (fd < 0)
        return false;
    while (got > 0 && file->size <= TW_CTF_MAX_METADATA_BYTES && tw_buffer_room(file, TW_KIB(64))) {
        got = read(fd, file->data + file->size, TW_KIB(64));
        file->size += got > 0 ? (size_t)got : 0;
    }
    bool ok = got >= 0 || tw_fail_errno(err, TW_ERR_UNREADABLE, "cannot read '%s'", path);

    close(fd);
    return ok && tw_buffer_check(file, err) &&
           (got == 0 || tw_fail(err, TW_ERR_LIMIT, "cannot read '%s': it is larger than %zu MiB",
                                path, TW_CTF_MAX_METADATA_BYTES / TW_MIB(1)));
}

static bool check_version(bool is_version_2, const char *path, struct tw_error *err)
{
    return !is_version_2 || TW_HAVE_CTF2 ||
           tw_fail(err, TW_ERR_UNSUPPORTED,
                   "cannot read '%.300s': it is CTF 2, which needs a Tracewell built with "
                   "Babeltrace 2.1 or later; this one reads CTF 1.8",
                   path);
}

bool tw_ctf_check_version(const char *path, struct tw_error *err)
{
    struct tw_error unreadable;
    struct tw_path root;
    struct tw_path file;
    struct tw_ctf_finder finder;
    char head[TW_CTF_HEAD_BYTES];

    if (!tw_ctf_finder_open(&finder, path, &root, &unreadable))
        return true;
    bool found = tw_ctf_finder_next(&finder) &&
                 tw_path_format(&file, &unreadable, "%s/%smetadata", root.text, finder.folder.text);

    tw_ctf_finder_close(&finder);
    return !found ||
           check_version(tw_ctf_is_version_2(tw_ctf_read_head(file.text, head)), path, err);
}

static bool write_metadata(const struct staging *staging, const struct tw_ctf_metadata *metadata,
                           struct tw_error *err)
{
    /* Packets carry the version that plain text must begin with. */
    const struct tw_str signature = metadata->is_version_2 ? TW_STR("") : TW_STR("/* CTF 1.8 */");
    int fd = create_staged(staging, "metadata", err);
    bool ok = fd >= 0 &&
              ((tw_write_all(fd, signature) && tw_write_all(fd, tw_buffer_str(&metadata->text))) ||
               tw_fail_errno(err, TW_ERR_IO, "cannot write in '%s'", staging->to.text));

    tw_close(fd);
    return ok;
}

static void add_text(struct tw_buffer *request, const char *text)
{
    tw_buffer_add_sized(request, (struct tw_str){ text, strlen(text) + 1 });
}

static bool stage_metadata(struct staging *staging, struct tw_error *err)
{
    struct tw_buffer file = { 0 };
    struct tw_path path;
    bool ok = locate(staging, &staging->from, "metadata", &path, err) &&
              read_metadata_file(path.text, &file, err);
    struct tw_ctf_metadata metadata = tw_ctf_metadata_parse(tw_buffer_str(&file));

    ok = ok && check_version(metadata.is_version_2, staging->source->path, err);
    if (metadata.lost_epoch)
        tw_notes_warn_with(staging->notes, TW_WARN_BAD_TIMESTAMP, 1, TW_BYTE(0),
                           "a clock's offset in '%smetadata'", staging->folder);
    if (metadata.is_cut)
        tw_notes_warn_with(staging->notes, TW_WARN_CUT_SHORT, 1, TW_BYTE(metadata.intact_bytes),
                           "'%smetadata' is cut short or damaged", staging->folder);
    ok = ok && tw_buffer_check(&metadata.text, err) && write_metadata(staging, &metadata, err);
    staging->sizes_at = metadata.sizes_at;
    add_text(&staging->traces, metadata.uuid);
    add_text(&staging->traces, staging->folder);
    tw_buffer_free(&metadata.text);
    tw_buffer_free(&file);
    return ok;
}

static bool copy_stream(const struct tw_ctf_stream_file *file, int out, struct tw_error *err)
{
    for (off_t at = 0; (uint64_t)at < file->size;) {
        ssize_t copied =
            sendfile(out, file->fd, &at, TW_MIN(file->size - (uint64_t)at, TW_MIB(16)));

        if (copied < 0)
            return tw_fail_errno(err, TW_ERR_IO, "cannot copy the stream '%s'", file->name);
        if (copied == 0)
            return tw_fail(err, TW_ERR_UNREADABLE, "'%s' shrank while it was read", file->name);
        if (!tw_go_on(file->cancel, err))
            return false;
    }
    return true;
}

static bool stage_open_stream(struct staging *staging, const struct tw_ctf_stream_file *file,
                              const char *name, const char *original, struct tw_error *err)
{
    struct tw_ctf_packets packets = { .intact = true };
    struct tw_path link;

    if (file->sizes_at && !tw_ctf_packets_check(file, &packets, staging->notes, err))
        return false;
    staging->stream_bytes += file->size;
    staging->packets += packets.count;
    /* The child follows a link by its path, which by then could lead outside the trace roots. */
    if (packets.intact && !tw_is_confined())
        return locate(staging, &staging->to, name, &link, err) &&
               (symlink(original, link.text) == 0 ||
                tw_fail_errno(err, TW_ERR_IO, "cannot create the link '%s'", link.text));
    int out = create_staged(staging, name, err);
    bool ok = out >= 0 && (packets.intact ? copy_stream(file, out, err)
                                          : tw_ctf_packets_salvage(file, out, err));

    tw_close(out);
    return ok;
}

static bool stage_stream(struct staging *staging, const char *name, struct tw_error *err)
{
    struct tw_path path;
    struct stat status;

    if (!locate(staging, &staging->from, name, &path, err))
        return false;
    if (stat(path.text, &status) == 0 && (!S_ISREG(status.st_mode) || !status.st_size))
        return true;
    struct tw_ctf_stream_file file = { .fd = tw_open_regular(path.text, err),
                                       .name = path.text + strlen(staging->from.text) + 1,
                                       .sizes_at = staging->sizes_at,
                                       .cancel = staging->source->cancel };

    if (file.fd < 0)
        return false;
    file.size = (uint64_t)status.st_size;
    bool ok = stage_open_stream(staging, &file, name, path.text, err);

    close(file.fd);
    return ok;
}

int tw_ctf_is_stream_name(const struct dirent *entry)
{
    return entry->d_name[0] != '.' && strcmp(entry->d_name, "metadata") != 0;
}

static bool stage_trace(struct staging *staging, struct tw_error *err)
{
    struct dirent **entries;
    struct tw_path path;

    if (!locate(staging, &staging->to, "", &path, err) || !tw_make_folders(path.text, err) ||
        !stage_metadata(staging, err) || !locate(staging, &staging->from, "", &path, err))
        return false;
    int count = scandir(path.text, &entries, tw_ctf_is_stream_name, alphasort);
    bool ok = true;

    if (count < 0)
        return tw_fail_errno(err, TW_ERR_UNREADABLE, "cannot read '%s'", path.text);
    for (int i = 0; i < count; i++) {
        ok = ok && tw_go_on(staging->source->cancel, err) &&
             stage_stream(staging, entries[i]->d_name, err);
        free(entries[i]);
    }
    free(entries);
    return ok;
}

bool tw_ctf_stage(const struct tw_source *source, const char *root, struct tw_ctf_staged *staged,
                  struct tw_notes *notes, struct tw_error *err)
{
    struct tw_ctf_finder finder;
    struct staging staging = { source, .folder = finder.folder.text, .notes = notes };

    tw_remove_tree(root);
    if (!tw_make_folders(root, err) || !tw_path_resolve(&staging.to, root, err) ||
        !tw_ctf_finder_open(&finder, source->path, &staging.from, err))
        return false;
    bool ok = true;

    finder.avoided = staging.to.text;
    finder.notes = notes;
    while (ok && tw_ctf_finder_next(&finder))
        ok = stage_trace(&staging, err);
    tw_ctf_finder_close(&finder);
    if (ok && finder.lacks_memory)
        ok = tw_fail_memory(err);
    if (ok && finder.entries > TW_CTF_MAX_ENTRIES)
        ok = tw_fail(err, TW_ERR_LIMIT, "cannot read '%s': it holds more than %d files",
                     source->path, TW_CTF_MAX_ENTRIES);
    staged->stream_bytes = staging.stream_bytes;
    add_text(&staged->request, staging.to.text);
    tw_buffer_add_varint(&staged->request, staging.packets);
    tw_buffer_add_str(&staged->request, tw_buffer_str(&staging.traces));
    ok = ok && tw_buffer_check(&staging.traces, err);
    tw_buffer_free(&staging.traces);
    return ok;
}
