/* Looks for the trace among the files of an archive. */
#pragma once

#include "readers/common/archive/unpack.h"

/* Sets `trace`, `format` and `other_files`, or fails unless there is one trace, or the unpacking
 * takes several. An archive counts as one only where there is no other. */
TW_NODISCARD bool tw_archive_search(const char *folder, const struct tw_unpacking *unpacking,
                                    struct tw_contents *contents, struct tw_error *err);
