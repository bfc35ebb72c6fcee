/* Finds the traces below a folder: depth first, by name, and through no link or hidden folder. */
#pragma once

#include <dirent.h>

#include "base/os/files.h"
#include "readers/ctf/staging.h"

enum { TW_CTF_HEAD_BYTES = 4096 };

struct tw_ctf_finder {
    /* The folders that are open, from the root down. */
    struct tw_ctf_level {
        struct dirent **entries;
        int count, taken;
        size_t path_length; /* With its last '/'. */
    } levels[TW_CTF_MAX_DEPTH + 1];
    size_t depth;
    struct tw_path path; /* Of the current entry. */
    bool lacks_memory;
    const char *avoided; /* The staged tree, since the data folder may be below the root. */
    struct tw_notes
        *notes; /* Or NULL. For the folders that could hold traces, but are not searched. */
    size_t entries;
    struct tw_path folder; /* Of the trace last found, below the root: "" or "kernel/". */
};

/* Sets `root` to the absolute form of `path`. Close the finder if this succeeds. */
TW_NODISCARD bool tw_ctf_finder_open(struct tw_ctf_finder *finder, const char *path,
                                     struct tw_path *root, struct tw_error *err);
void tw_ctf_finder_close(struct tw_ctf_finder *finder);

/* False at the end, which comes early if `entries` passes TW_CTF_MAX_ENTRIES. Some traces may have
 * been missed if `lacks_memory` is set. */
bool tw_ctf_finder_next(struct tw_ctf_finder *finder);

/* The start of a file; empty if it cannot be read. */
struct tw_str tw_ctf_read_head(const char *path, char head[TW_CTF_HEAD_BYTES]);
