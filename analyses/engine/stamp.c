#include "analyses/engine/stamp.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/os/confinement.h"
#include "base/os/walk.h"

enum { SAMPLE_BYTES = 4096, FILE_SAMPLES = 16, FOLDER_SAMPLES = 2 };

/* The samples are evenly spread, and include the file's first and last bytes. */
static bool add_file(const char *path, struct tw_str name, off_t samples, struct tw_stamp *stamp,
                     struct tw_error *err)
{
    int fd = tw_open_regular(path, err);
    struct stat status;

    if (fd < 0)
        return false;
    bool ok = fstat(fd, &status) == 0;
    uint64_t digest = tw_hash(name, TW_HASH_STABLE);

    for (off_t i = 0; ok && i < samples; i++) {
        char sample[SAMPLE_BYTES];
        off_t last = TW_MAX(status.st_size - SAMPLE_BYTES, 0);
        ssize_t got =
            pread(fd, sample, sizeof sample, i + 1 < samples ? last / (samples - 1) * i : last);

        ok = got >= 0;
        if (ok)
            digest = tw_hash_pair(digest,
                                  tw_hash((struct tw_str){ sample, (size_t)got }, TW_HASH_STABLE),
                                  TW_HASH_STABLE);
    }
    if (ok) {
        uint64_t modified =
            (uint64_t)status.st_mtim.tv_sec * 1000000000 + (uint64_t)status.st_mtim.tv_nsec;

        /* A sum, so that the order in which a folder lists its files does not matter. */
        stamp->digest += tw_hash_pair(digest + (uint64_t)status.st_size, modified, TW_HASH_STABLE);
        stamp->bytes += status.st_size;
        stamp->modified_s = TW_MAX(stamp->modified_s, status.st_mtim.tv_sec);
    } else {
        tw_error_set_errno(err, TW_ERR_UNREADABLE, "cannot read '%s'", path);
    }
    close(fd);
    return ok;
}

struct folder {
    const char *path;
    size_t root_length, seen;
    bool has_files;
    struct tw_stamp *stamp;
};

static bool add_entry(void *context, const char *path, const struct stat *status,
                      struct tw_error *err)
{
    struct folder *folder = context;
    struct tw_error unreadable; /* The reader reports it, if the file matters. */

    if (status && (S_ISREG(status->st_mode) || S_ISLNK(status->st_mode)))
        folder->has_files |= add_file(path, tw_str_of(path + folder->root_length), FOLDER_SAMPLES,
                                      folder->stamp, &unreadable);
    return ++folder->seen <= TW_MAX_FOLDER_FILES ||
           tw_fail(err, TW_ERR_LIMIT, "cannot read '%s': it holds more than %d files", folder->path,
                   TW_MAX_FOLDER_FILES);
}

/* One with no files, such as a mount point with nothing mounted on it, is as good as gone. */
static bool add_folder(const char *path, struct tw_stamp *stamp, struct tw_error *err)
{
    struct tw_path root;

    /* With the dot, a link that has taken the folder's place is followed. */
    if (!tw_path_format(&root, err, "%s/.", path))
        return false;
    struct folder folder = { path, strlen(root.text), .stamp = stamp };

    return tw_walk(root.text, add_entry, &folder, err) &&
           (folder.has_files ||
            tw_fail(err, TW_ERR_NOT_FOUND, "cannot read '%s': it holds no readable file", path));
}

bool tw_stamp_of(const char *path, struct tw_stamp *stamp, struct tw_error *err)
{
    struct stat status;

    *stamp = (struct tw_stamp){ 0 };
    if (!tw_confinement_check(path, err))
        return false;
    if (stat(path, &status) == 0 && S_ISDIR(status.st_mode))
        return add_folder(path, stamp, err);
    return add_file(path, TW_STR(""), FILE_SAMPLES, stamp, err);
}
