#include "analyses/query/export/staged_file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/hash.h"

/* The disk works while the rest is made, so that little is left to wait for at the end. */
#define SYNC_BYTES TW_MIB(8)

/* Unlike those in the data folder, these are for whoever the user's umask allows. */
static bool make_folders(const char *folder, struct tw_error *err)
{
    struct tw_path partial;

    if (!tw_path_format(&partial, err, "%s/", folder))
        return false;
    for (char *slash = partial.text; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        if (access(partial.text, F_OK) != 0 && mkdir(partial.text, 0777) != 0 && errno != EEXIST)
            return tw_fail_errno(err, TW_ERR_IO, "cannot create the folder '%s'", partial.text);
        *slash = '/';
    }
    return true;
}

/* Whoever held the lock before may have published the file, or removed it. */
static bool is_at_its_path(const struct tw_staged_file *file, int fd)
{
    struct stat opened;
    struct stat named;

    return fstat(fd, &opened) == 0 && stat(file->path.text, &named) == 0 &&
           opened.st_ino == named.st_ino;
}

bool tw_staged_open(struct tw_staged_file *file, const char *folder, struct tw_str purpose,
                    struct tw_error *err)
{
    *file = (struct tw_staged_file){ .fd = -1 };
    if ((access(folder, F_OK) != 0 && !make_folders(folder, err)) ||
        !tw_path_format(&file->path, err, "%s/.%016" PRIx64 ".partial", folder,
                        tw_hash(purpose, TW_HASH_STABLE)))
        return false;
    while (file->fd < 0) {
        int fd = open(file->path.text, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666);

        if (fd < 0 || flock(fd, LOCK_EX) != 0) {
            tw_error_set_errno(err, TW_ERR_IO, "cannot write in '%s'", folder);
            tw_close(fd);
            return false;
        }
        if (is_at_its_path(file, fd))
            file->fd = fd;
        else
            close(fd);
    }
    return ftruncate(file->fd, 0) == 0 ||
           tw_fail_errno(err, TW_ERR_IO, "cannot write in '%s'", folder);
}

void tw_staged_close(struct tw_staged_file *file)
{
    if (file->fd >= 0 && !file->is_published)
        unlink(file->path.text);
    tw_close(file->fd);
    file->fd = -1;
}

bool tw_staged_write(struct tw_staged_file *file, struct tw_str bytes, struct tw_error *err)
{
    if (file->unsynced_bytes >= SYNC_BYTES) {
        tw_staged_start_sync(file);
        file->unsynced_bytes = 0;
    }
    file->unsynced_bytes += bytes.size;
    return tw_write_all(file->fd, bytes) ||
           tw_fail_errno(err, TW_ERR_IO, "cannot write '%s'", file->path.text);
}

void tw_staged_start_sync(const struct tw_staged_file *file)
{
    sync_file_range(file->fd, 0, 0, SYNC_FILE_RANGE_WRITE);
}

bool tw_staged_sync(const struct tw_staged_file *file, struct tw_error *err)
{
    return fdatasync(file->fd) == 0 ||
           tw_fail_errno(err, TW_ERR_IO, "cannot write '%s'", file->path.text);
}

/* NFS has no such rename, but it has links. */
static bool rename_unless_taken(const char *from, const char *to)
{
    return renameat2(AT_FDCWD, from, AT_FDCWD, to, RENAME_NOREPLACE) == 0 ||
           (errno == EINVAL && link(from, to) == 0 && unlink(from) == 0);
}

bool tw_staged_publish(struct tw_staged_file *file, const char *path, bool replaces,
                       struct tw_error *err)
{
    file->is_published =
        replaces ? rename(file->path.text, path) == 0 : rename_unless_taken(file->path.text, path);
    return file->is_published || tw_fail_errno(err, errno == EEXIST ? TW_ERR_CONFLICT : TW_ERR_IO,
                                               "cannot write '%s'", path);
}
