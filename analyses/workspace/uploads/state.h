/* What the files of this folder share. */
#pragma once

#include <pthread.h>

#include "analyses/workspace/uploads/uploads.h"
#include "base/os/pool.h"

enum { TW_MAX_UPLOAD_NAME_BYTES = 200 };

struct tw_uploads {
    struct tw_workspace *workspace;
    struct tw_upload_limits limits;
    struct tw_path folder;
    struct tw_path unfinished; /* In it. Holds what is coming or going. */
    struct tw_pool *cleaner;
    pthread_mutex_t lock; /* Held while an upload appears or disappears. */
    atomic_uint_least64_t used_bytes;
    atomic_uint in_progress;
    atomic_bool cancel;
};

TW_NODISCARD bool tw_upload_name_check(const char *name, struct tw_error *err);

/* Removes the listed traces that are in an upload's folder. */
TW_NODISCARD bool tw_upload_remove_traces(struct tw_workspace *workspace, const char *folder,
                                          struct tw_error *err);

/* `folder` is an upload's own, and `trace` is inside it. Reading fails with TW_ERR_NOT_FOUND if
 * there is no receipt. */
TW_NODISCARD bool tw_receipt_read(const char *folder, struct tw_receipt *receipt,
                                  struct tw_error *err);
TW_NODISCARD bool tw_receipt_write(const char *folder, const struct tw_receipt *receipt,
                                   struct tw_error *err);
