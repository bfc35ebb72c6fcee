/* A tar or zip archive that holds one trace. It is unpacked for as long as the trace is read. */
#pragma once

#include "readers/archive/unpack.h"

extern const struct tw_reader_class tw_archive_reader;

/* The property that counts the files beside the trace, if there are any. They may be symbols. */
#define TW_PROPERTY_OTHER_FILES "other_files_in_archive"

struct tw_unpacked {
    struct tw_path folder; /* Read from it under tw_confinement_lend(). */
    struct tw_contents contents;
};

/* Unpacks the source into a new folder, unpacked-XXXXXX, in its scratch folder. Remove it also
 * after a failure. */
TW_NODISCARD bool tw_unpacked_create(struct tw_unpacked *unpacked, const struct tw_source *source,
                                     struct tw_error *err);
void tw_unpacked_remove(const struct tw_unpacked *unpacked);
