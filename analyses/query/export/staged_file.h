/* A file that is written under a hidden name and then renamed, so that it is whole or absent.
 *
 * The hidden name follows from the file's purpose, so what a killed export left is used up by the
 * next. It is locked meanwhile, and another process with the same purpose waits. */
#pragma once

#include "base/os/files.h"

struct tw_staged_file {
    struct tw_path path;
    int fd;
    size_t unsynced_bytes;
    bool is_published;
};

/* Makes an empty one in `folder`, and that folder too. Close it whatever the result. */
TW_NODISCARD bool tw_staged_open(struct tw_staged_file *file, const char *folder,
                                 struct tw_str purpose, struct tw_error *err);
void tw_staged_close(struct tw_staged_file *file); /* Removes it, unless it was published. */

TW_NODISCARD bool tw_staged_write(struct tw_staged_file *file, struct tw_str bytes,
                                  struct tw_error *err);

/* The first does not wait, and may be left out. */
void tw_staged_start_sync(const struct tw_staged_file *file);
TW_NODISCARD bool tw_staged_sync(const struct tw_staged_file *file, struct tw_error *err);

/* Gives a synced one its name. Unless it `replaces`, a name that is taken is TW_ERR_CONFLICT. */
TW_NODISCARD bool tw_staged_publish(struct tw_staged_file *file, const char *path, bool replaces,
                                    struct tw_error *err);
