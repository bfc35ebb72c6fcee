/* Visits a tree of files. Use this and not fts_open(), which in glibc crashes if memory is short.
 */
#pragma once

#include <sys/stat.h>

#include "base/error.h"

/* `status` is of the entry itself, and not of what a link leads to; NULL if it cannot be had. */
typedef bool tw_walk_visit(void *context, const char *path, const struct stat *status,
                           struct tw_error *err);

/* Each folder, `root` included, comes after what it holds. It follows no links, and stops at the
 * first visit that fails. Fails with TW_ERR_IO if the tree cannot be walked. */
TW_NODISCARD bool tw_walk(const char *root, tw_walk_visit *visit, void *context,
                          struct tw_error *err);
