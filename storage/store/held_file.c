#include "storage/store/held_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/os/files.h"

/* Small files may take a quarter of the descriptors. Large ones, which are read far more, may fill
 * that up to half. */
#define LARGE_BYTES TW_MIB(4)

static atomic_size_t kept_count;

static bool has_room_for(const struct stat *status)
{
    struct rlimit limit;

    return getrlimit(RLIMIT_NOFILE, &limit) != 0 ||
           kept_count < limit.rlim_cur / ((size_t)status->st_size < LARGE_BYTES ? 4 : 2);
}

struct tw_held_file tw_held_file_of(int fd, const struct stat *status)
{
    if (status->st_nlink && !has_room_for(status)) {
        char link[32];

        snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
        char *path = realpath(link, NULL);
        void *page = path ? mmap(NULL, 1, PROT_NONE, MAP_PRIVATE, fd, 0) : MAP_FAILED;

        if (page != MAP_FAILED) {
            close(fd);
            return (struct tw_held_file){ -1, path, page, status->st_dev, status->st_ino };
        }
        free(path);
    }
    kept_count++;
    return (struct tw_held_file){ fd };
}

void tw_held_file_close(const struct tw_held_file *file)
{
    if (file->fd >= 0) {
        close(file->fd);
        kept_count--;
    }
    if (file->page)
        munmap(file->page, 1);
    free(file->path);
}

int tw_held_file_borrow(const struct tw_held_file *file)
{
    struct stat status;

    if (file->fd >= 0)
        return file->fd;
    int fd = open(file->path, O_RDONLY | O_CLOEXEC);

    if (fd < 0 && errno != ENOENT)
        return -1;
    if (fd >= 0 && fstat(fd, &status) == 0 && status.st_dev == file->device &&
        status.st_ino == file->inode)
        return fd;
    tw_close(fd);
    errno = ESTALE;
    return -1;
}

void tw_held_file_give_back(const struct tw_held_file *file, int fd)
{
    if (fd != file->fd)
        tw_close(fd);
}
