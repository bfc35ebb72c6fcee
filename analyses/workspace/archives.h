/* An archive of several traces, for work without a server. It is unpacked into a folder of
 * DATA/index, so its traces keep their paths and their indexes from one run to the next, and it is
 * evicted like any unlisted index. */
#pragma once

#include "base/os/files.h"

/* If `path` is such an archive, gives the folder with its traces, and in `lock` a descriptor that
 * keeps them there while it is open. For anything else, `lock` is -1. */
TW_NODISCARD bool tw_archive_expand(const char *data_folder, const char *path,
                                    struct tw_path *traces, int *lock, struct tw_error *err);
