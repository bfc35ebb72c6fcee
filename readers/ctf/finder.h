/* Finds the traces below a folder: depth first, by name, and through no link or hidden folder. */
#pragma once

#include <dirent.h>

#include "base/event/notes.h"
#include "base/os/files.h"

enum { TW_CTF_MAX_DEPTH = 10, TW_CTF_MAX_ENTRIES = 100000 };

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
    struct tw_notes *notes;
    size_t entries;
};

/* `notes`, which may be NULL, are for the folders that could hold traces but are not searched.
 * Close the finder if this succeeds. */
TW_NODISCARD bool tw_ctf_finder_open(struct tw_ctf_finder *finder, const char *path,
                                     struct tw_notes *notes, struct tw_error *err);
void tw_ctf_finder_close(struct tw_ctf_finder *finder);

/* Moves `path` to the next metadata file. False at the end, which comes early if `entries` passes
 * TW_CTF_MAX_ENTRIES. Some traces may have been missed if `lacks_memory` is set. */
bool tw_ctf_finder_next(struct tw_ctf_finder *finder);

/* As scandir(): the entries that are not hidden, by name. */
int tw_ctf_list_folder(const char *path, struct dirent ***entries);
