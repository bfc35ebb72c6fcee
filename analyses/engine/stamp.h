/* Tells cheaply whether a source may have changed. Stamps are stored, so the digest of a source
 * must stay what it is. */
#pragma once

#include <stdint.h>

#include "base/error.h"

struct tw_stamp {
    uint64_t digest; /* Of sizes, modification times and sampled bytes; in a folder, names too. */
    int64_t modified_s; /* The latest modification, in seconds since 1970. */
    int64_t bytes;
};

enum { TW_MAX_FOLDER_FILES = 100000 };

/* Fails with TW_ERR_NOT_FOUND if the source is gone, and with TW_ERR_FORBIDDEN if it has come to
 * lead outside the trace roots. */
TW_NODISCARD bool tw_stamp_of(const char *path, struct tw_stamp *stamp, struct tw_error *err);
