/* Unpacks a tar or zip archive, and finds the trace in it. Only plain files and folders are
 * made, and only inside the target, whatever the archive or the child that decodes it says. */
#pragma once

#include "base/os/files.h"
#include "readers/common/input/layer.h"
#include "readers/common/reader.h"

enum { TW_MAX_ARCHIVE_ENTRIES = 100000, TW_MAX_ARCHIVE_DEPTH = 32 };

struct tw_unpacking {
    const struct tw_source *archive;
    const char *folder; /* It exists, is empty, and may be read: see base/os/confinement.h. */
    bool survives_damage;
    bool takes_several; /* Traces. The result is then their folder, with no `format`. */
    /* Optional. Is asked, with the new total, before more of the disk is taken. */
    bool (*reserve)(void *context, uint64_t bytes, struct tw_error *err);
    void *context;
};

struct tw_contents {
    struct tw_path trace; /* The folder, or something in it. */
    const struct tw_reader_class *format;
    size_t other_files;
    uint64_t bytes; /* Taken on disk. */
    struct tw_damage damage;
    uint64_t damage_offset; /* In the archive's plain bytes. */
};

/* Whether a file whose plain bytes start like this is an archive. */
bool tw_is_archive(struct tw_str head);

/* The caller removes the folder, also after a failure. */
TW_NODISCARD bool tw_archive_unpack(const struct tw_unpacking *unpacking,
                                    struct tw_contents *contents, struct tw_error *err);

/* Fails for a write that left `errno` set. A full disk is TW_ERR_LIMIT. */
bool tw_fail_to_store(struct tw_error *err);
