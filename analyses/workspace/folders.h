/* A folder of traces, such as the files of a job's ranks, or a build tree. */
#pragma once

#include "base/array.h"
#include "base/error.h"

typedef TW_ARRAY(char *) tw_owned_paths;

TW_NODISCARD bool tw_owned_paths_add(tw_owned_paths *paths, const char *path, struct tw_error *err);
void tw_owned_paths_free(tw_owned_paths *paths);

/* Whether it is a folder that is not one trace. One whose traces are all CTF, such as the snapshots
 * of a session, is one trace unless it has the kernels of several hosts, or the caller `takes_each`
 * on its own. */
bool tw_is_folder_of_traces(const char *path, bool takes_each);

/* Appends the traces in a folder and its subfolders, by name, with numbers in rising order. Each
 * path starts with `folder` and a slash. Hidden entries are passed over, and so are links to
 * other places in the folder.
 *
 * For a caller that reports each trace on its own, `lists_suspects` also lists what cannot be read,
 * and a file of no known format that has the extension of a trace found. If other files are left
 * out, `warning` tells of them, and otherwise its code is TW_OK; it may be NULL. */
TW_NODISCARD bool tw_find_traces(const char *folder, bool lists_suspects, tw_owned_paths *paths,
                                 struct tw_error *warning, struct tw_error *err);
