/* A folder of traces on the command line, such as the files of a job's ranks, or a build tree. */
#pragma once

#include "base/array.h"
#include "base/error.h"

typedef TW_ARRAY(char *) tw_owned_paths;

void tw_owned_paths_free(tw_owned_paths *paths);

/* Whether it is a folder that no reader takes as one trace. */
bool tw_is_folder_of_traces(const char *path);

/* Appends the traces in a folder and its subfolders, by name, with numbers in rising order. Hidden
 * entries are passed over, and one warning on standard error tells of all other files. */
TW_NODISCARD bool tw_list_folder(const char *folder, tw_owned_paths *paths, struct tw_error *err);
