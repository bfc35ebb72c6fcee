/* Paths, folders and descriptors. */
#pragma once

#include <limits.h>
#include <sys/stat.h>
#include <sys/types.h>

#include "base/error.h"
#include "base/str.h"

struct tw_path {
    char text[PATH_MAX];
};

/* Fails if the result is too long for a path. */
TW_NODISCARD bool tw_path_format(struct tw_path *path, struct tw_error *err, const char *format,
                                 ...) TW_PRINTF(3, 4);

/* The absolute path with no links in it. Fails with TW_ERR_NOT_FOUND or TW_ERR_UNREADABLE. */
TW_NODISCARD bool tw_path_resolve(struct tw_path *resolved, const char *path, struct tw_error *err);

/* The last component, without trailing slashes. */
struct tw_str tw_path_base(const char *path);

/* Makes a folder and its parents, for the owner alone. */
TW_NODISCARD bool tw_make_folders(const char *path, struct tw_error *err);

/* Removes a file, or a folder with all in it, as far as it can. Follows no links. */
void tw_remove_tree(const char *path);

/* Makes the creation or renaming of `path` durable. */
TW_NODISCARD bool tw_sync_parent(const char *path, struct tw_error *err);

/* A new file in `folder` that vanishes when it is closed, or -1. */
int tw_open_scratch(const char *folder, struct tw_error *err);

/* Opens a regular file for reading, or gives -1. A pipe or device is refused without waiting.
 * It is for what users name, and so obeys base/os/confinement.h. */
int tw_open_regular(const char *path, struct tw_error *err);

/* Whether a file is the one that a trace knows only by its inode, and not a later build or a
 * namesake on another machine. A new file may get the inode of the one that it replaces, so it must
 * also be no newer than the trace, if that still exists. */
bool tw_file_was_mapped(const struct stat *status, uint64_t inode, const char *trace_path);

/* False with `errno` set. */
TW_NODISCARD bool tw_write_all(int fd, struct tw_str bytes);
TW_NODISCARD bool tw_write_all_at(int fd, struct tw_str bytes, off_t start);

void tw_close(int fd); /* Accepts -1. */
