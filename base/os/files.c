#include "base/os/files.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <libgen.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/os/confinement.h"

bool tw_path_format(struct tw_path *path, struct tw_error *err, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    int length = vsnprintf(path->text, sizeof path->text, format, args);
    va_end(args);
    if (length < 0 || (size_t)length >= sizeof path->text)
        return tw_fail(err, TW_ERR_INVALID, "the path '%.200s...' is too long", path->text);
    return true;
}

static void fail_to_open(const char *path, struct tw_error *err)
{
    bool absent = errno == ENOENT || errno == ENOTDIR || errno == ENAMETOOLONG;

    tw_error_set_errno(err, absent ? TW_ERR_NOT_FOUND : TW_ERR_UNREADABLE, "cannot open '%.350s'",
                       path);
}

bool tw_path_resolve(struct tw_path *resolved, const char *path, struct tw_error *err)
{
    if (realpath(path, resolved->text))
        return true;
    fail_to_open(path, err);
    return false;
}

struct tw_str tw_path_base(const char *path)
{
    const char *end = path + strlen(path);

    while (end > path + 1 && end[-1] == '/')
        end--;
    const char *slash = memrchr(path, '/', (size_t)(end - path));

    return tw_str_between(slash && slash + 1 < end ? slash + 1 : path, end);
}

bool tw_make_folders(const char *path, struct tw_error *err)
{
    struct tw_path partial;

    if (!tw_path_format(&partial, err, "%s/", path))
        return false;
    for (char *slash = partial.text; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        if (mkdir(partial.text, 0700) != 0 && errno != EEXIST)
            return tw_fail_errno(err, TW_ERR_IO, "cannot create the folder '%s'", partial.text);
        *slash = '/';
    }
    return true;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status, (void)type, (void)walk;
    remove(path);
    return 0;
}

void tw_remove_tree(const char *path)
{
    nftw(path, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

bool tw_sync_parent(const char *path, struct tw_error *err)
{
    struct tw_path copy;

    if (!tw_path_format(&copy, err, "%s", path))
        return false;
    int fd = open(dirname(copy.text), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    /* Some file systems cannot sync a folder, and say so with EINVAL. */
    bool ok = (fd >= 0 && (fsync(fd) == 0 || errno == EINVAL)) ||
              tw_fail_errno(err, TW_ERR_IO, "cannot sync the folder of '%s'", path);

    tw_close(fd);
    return ok;
}

int tw_open_scratch(const char *folder, struct tw_error *err)
{
    struct tw_path path;
    int fd = open(folder, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);

    if (fd >= 0 || !tw_path_format(&path, err, "%s/scratch-XXXXXX", folder))
        return fd;
    fd = mkostemp(path.text, O_CLOEXEC);
    if (fd < 0)
        tw_error_set_errno(err, TW_ERR_IO, "cannot create a scratch file in '%s'", folder);
    else
        unlink(path.text);
    return fd;
}

int tw_open_regular(const char *path, struct tw_error *err)
{
    struct stat status;

    if (tw_is_confined())
        return tw_confined_open(path, S_IFREG, err);
    /* Opening a device can have effects, so look first; and again, in case it was swapped. */
    if (stat(path, &status) != 0 || S_ISREG(status.st_mode)) {
        int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);

        if (fd < 0) {
            fail_to_open(path, err);
            return -1;
        }
        if (fstat(fd, &status) == 0 && S_ISREG(status.st_mode))
            return fd;
        close(fd);
    }
    tw_error_set(err, TW_ERR_UNREADABLE, "cannot read '%s': it is not a regular file", path);
    return -1;
}

bool tw_write_all(int fd, struct tw_str bytes)
{
    while (bytes.size) {
        ssize_t written = write(fd, bytes.data, bytes.size);

        if (written < 0 && errno != EINTR)
            return false;
        if (written > 0)
            bytes = tw_str_skip(bytes, (size_t)written);
    }
    return true;
}

bool tw_write_all_at(int fd, struct tw_str bytes, off_t start)
{
    for (size_t done = 0; done < bytes.size;) {
        ssize_t written = pwrite(fd, bytes.data + done, bytes.size - done, start + (off_t)done);

        if (written < 0 && errno != EINTR)
            return false;
        done += (size_t)TW_MAX(written, 0);
    }
    return true;
}

void tw_close(int fd)
{
    if (fd >= 0)
        close(fd);
}

bool tw_file_was_mapped(const struct stat *status, uint64_t inode, const char *trace_path)
{
    struct stat trace;

    return status->st_ino == inode &&
           (stat(trace_path, &trace) != 0 || status->st_mtime <= trace.st_mtime);
}
