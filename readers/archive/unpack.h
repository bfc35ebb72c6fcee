/* Unpacks a tar or zip archive. Only plain files and folders are made, and only inside the target,
 * whatever the archive or the child program that decodes it says. */
#pragma once

#include "base/files.h"

enum { TW_MAX_ARCHIVE_ENTRIES = 100000, TW_MAX_ARCHIVE_DEPTH = 32 };

struct tw_unpacking {
    int archive;        /* Open, and at its start. */
    const char *folder; /* It exists and is empty. */
    const atomic_bool *cancel;
    /* Is asked before more of the disk is taken. */
    bool (*charge)(void *context, uint64_t bytes, struct tw_error *err);
    void *context;
};

/* `*is_archive` is false, with no failure, if the file is none or the build lacks libarchive. */
TW_NODISCARD bool tw_archive_unpack(const struct tw_unpacking *unpacking, bool *is_archive,
                                    struct tw_error *err);

/* Finds the one trace in an unpacked folder: itself, or what it wraps. */
TW_NODISCARD bool tw_archive_find_trace(const char *folder, struct tw_path *trace,
                                        struct tw_error *err);

/* Fails for a write that left `errno` set. A full disk is TW_ERR_LIMIT. */
bool tw_fail_to_store(struct tw_error *err);
