/* Finds the traces below a folder, and lays out a tree of the same shape that is safe to give to
 * libbabeltrace2: metadata as plain text, links to intact streams, copies of what is whole in the
 * others, and no `index` folders, which it trusts blindly. */
#pragma once

#include <dirent.h>

#include "readers/common/reader.h"

enum { TW_CTF_MAX_DEPTH = 10, TW_CTF_MAX_ENTRIES = 100000 };

struct tw_ctf_staged {
    uint64_t stream_bytes;
    /* For the child: the tree's root; the number of packets, or 0; then each trace's UUID and its
     * folder below the root. Each text has its size before it, and includes its NUL. */
    struct tw_buffer request;
};

bool tw_ctf_folder_has_trace(const char *path);

/* Fails if this build cannot read the version of the folder's first trace. */
TW_NODISCARD bool tw_ctf_check_version(const char *path, struct tw_error *err);

/* For scandir() in the folder of a trace. */
int tw_ctf_is_stream_name(const struct dirent *entry);

/* Replaces the folder `root`. The caller frees `staged->request`. */
TW_NODISCARD bool tw_ctf_stage(const struct tw_source *source, const char *root,
                               struct tw_ctf_staged *staged, struct tw_notes *notes,
                               struct tw_error *err);
