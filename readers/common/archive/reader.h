/* A tar or zip archive that holds one trace. It is unpacked for as long as the trace is read. */
#pragma once

#include "readers/common/archive/unpack.h"

extern const struct tw_reader_class tw_archive_reader;

/* The archive's size and time of change, if it has files beside the trace. They may be symbols. */
#define TW_PROPERTY_ARCHIVE_STAMP "archive_stamp"

struct tw_archive_stamp {
    char text[72]; /* Empty if the file is gone. */
};

struct tw_archive_stamp tw_archive_stamp_of(const char *path);

struct tw_unpacked {
    struct tw_path folder; /* Read from it under tw_confinement_lend(). */
    struct tw_contents contents;
};

/* Unpacks the source into a new folder, unpacked-XXXXXX, in its scratch folder. Remove it also
 * after a failure. */
TW_NODISCARD bool tw_unpacked_create(struct tw_unpacked *unpacked, const struct tw_source *source,
                                     struct tw_error *err);
void tw_unpacked_remove(const struct tw_unpacked *unpacked);
