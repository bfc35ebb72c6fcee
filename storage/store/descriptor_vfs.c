#include "storage/store/descriptor_vfs.h"

#include <errno.h>
#include <pthread.h>
#include <sqlite3.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/os/files.h"

enum { SECTOR_BYTES = 4096 };

struct file {
    sqlite3_file base;
    int fd;
    bool is_scratch;
    int64_t charged_bytes; /* The most that a scratch file has held. */
};

static const char *scratch_folder;
static int64_t scratch_left_bytes;

static int close_file(sqlite3_file *base)
{
    const struct file *file = (struct file *)base;

    if (file->is_scratch) {
        scratch_left_bytes += file->charged_bytes;
        close(file->fd);
    }
    return SQLITE_OK;
}

static int read_file(sqlite3_file *base, void *to, int size, sqlite3_int64 offset)
{
    for (int done = 0; done < size;) {
        char *rest = (char *)to + done;
        ssize_t count =
            pread(((struct file *)base)->fd, rest, (size_t)(size - done), offset + done);

        if (count > 0) {
            done += (int)count;
        } else if (count == 0) {
            memset(rest, 0, (size_t)(size - done)); /* SQLite relies on it. */
            return SQLITE_IOERR_SHORT_READ;
        } else if (errno != EINTR) {
            return SQLITE_IOERR_READ;
        }
    }
    return SQLITE_OK;
}

static int write_file(sqlite3_file *base, const void *bytes, int size, sqlite3_int64 offset)
{
    struct file *file = (struct file *)base;
    int64_t growth_bytes = TW_MAX(offset + size - file->charged_bytes, 0);

    if (!file->is_scratch)
        return SQLITE_READONLY;
    if (growth_bytes > scratch_left_bytes)
        return SQLITE_FULL;
    scratch_left_bytes -= growth_bytes;
    file->charged_bytes += growth_bytes;
    if (lseek(file->fd, offset, SEEK_SET) >= 0 &&
        tw_write_all(file->fd, (struct tw_str){ bytes, (size_t)size }))
        return SQLITE_OK;
    return errno == ENOSPC ? SQLITE_FULL : SQLITE_IOERR_WRITE;
}

static int truncate_file(sqlite3_file *base, sqlite3_int64 size)
{
    const struct file *file = (struct file *)base;

    return file->is_scratch && ftruncate(file->fd, size) == 0 ? SQLITE_OK : SQLITE_IOERR_TRUNCATE;
}

static int measure_file(sqlite3_file *base, sqlite3_int64 *size)
{
    struct stat status;

    if (fstat(((struct file *)base)->fd, &status) != 0)
        return SQLITE_IOERR_FSTAT;
    *size = status.st_size;
    return SQLITE_OK;
}

/* Syncing, locking and unlocking. */
static int do_nothing(sqlite3_file *file, int level)
{
    (void)file, (void)level;
    return SQLITE_OK;
}

static int check_lock(sqlite3_file *file, int *is_reserved)
{
    (void)file;
    *is_reserved = 0;
    return SQLITE_OK;
}

static int control_file(sqlite3_file *file, int operation, void *argument)
{
    (void)file, (void)operation, (void)argument;
    return SQLITE_NOTFOUND;
}

static int sector_bytes(sqlite3_file *file)
{
    (void)file;
    return SECTOR_BYTES;
}

static int describe_device(sqlite3_file *file)
{
    return ((struct file *)file)->is_scratch ? 0 : SQLITE_IOCAP_IMMUTABLE;
}

static const sqlite3_io_methods methods = {
    .iVersion = 1,
    .xClose = close_file,
    .xRead = read_file,
    .xWrite = write_file,
    .xTruncate = truncate_file,
    .xSync = do_nothing,
    .xFileSize = measure_file,
    .xLock = do_nothing,
    .xUnlock = do_nothing,
    .xCheckReservedLock = check_lock,
    .xFileControl = control_file,
    .xSectorSize = sector_bytes,
    .xDeviceCharacteristics = describe_device,
};

static int take_descriptor(sqlite3_file *base, int fd, bool is_scratch, int flags, int *given_flags)
{
    *(struct file *)base = (struct file){ { fd >= 0 ? &methods : NULL }, fd, is_scratch, 0 };
    if (given_flags)
        *given_flags = flags;
    return fd >= 0 ? SQLITE_OK : SQLITE_CANTOPEN;
}

static int open_numbered(sqlite3_vfs *vfs, const char *name, sqlite3_file *file, int flags,
                         int *given_flags)
{
    int64_t fd;

    (void)vfs;
    if (!name || !tw_str_to_int(tw_str_of(name), &fd) || fd > INT_MAX)
        fd = -1;
    return take_descriptor(file, (int)fd, false, flags, given_flags);
}

static int open_scratch(sqlite3_vfs *vfs, const char *name, sqlite3_file *file, int flags,
                        int *given_flags)
{
    struct tw_error err;

    (void)vfs;
    return take_descriptor(file, name ? -1 : tw_open_scratch(scratch_folder, &err), true, flags,
                           given_flags);
}

static int refuse_deletion(sqlite3_vfs *vfs, const char *name, int sync_folder)
{
    (void)vfs, (void)name, (void)sync_folder;
    return SQLITE_IOERR_DELETE;
}

static int find_nothing(sqlite3_vfs *vfs, const char *name, int access, int *exists)
{
    (void)vfs, (void)name, (void)access;
    *exists = 0;
    return SQLITE_OK;
}

static int keep_name(sqlite3_vfs *vfs, const char *name, int size, char *full_name)
{
    (void)vfs;
    return snprintf(full_name, (size_t)size, "%s", name) < size ? SQLITE_OK : SQLITE_CANTOPEN;
}

/* Registers a VFS, with the default one's clocks and randomness. If SQLite cannot start, opening a
 * database will report it. */
static void register_vfs(sqlite3_vfs *vfs)
{
    const sqlite3_vfs *system = sqlite3_vfs_find(NULL);

    if (!system)
        return;
    vfs->iVersion = 2;
    vfs->szOsFile = sizeof(struct file);
    vfs->mxPathname = system->mxPathname;
    vfs->xDelete = refuse_deletion;
    vfs->xAccess = find_nothing;
    vfs->xFullPathname = keep_name;
    vfs->xRandomness = system->xRandomness;
    vfs->xSleep = system->xSleep;
    vfs->xCurrentTime = system->xCurrentTime;
    vfs->xGetLastError = system->xGetLastError;
    vfs->xCurrentTimeInt64 = system->xCurrentTimeInt64;
    sqlite3_vfs_register(vfs, 0);
}

static sqlite3_vfs numbered = { .zName = "tracewell-descriptor", .xOpen = open_numbered };

static void enrol_numbered(void)
{
    register_vfs(&numbered);
}

const char *tw_descriptor_vfs(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, enrol_numbered);
    return numbered.zName;
}

const char *tw_scratch_vfs(const char *folder, int64_t limit_bytes)
{
    static sqlite3_vfs scratch = { .zName = "tracewell-scratch", .xOpen = open_scratch };

    scratch_folder = folder;
    scratch_left_bytes = limit_bytes;
    register_vfs(&scratch);
    return scratch.zName;
}
