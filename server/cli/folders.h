/* A folder of traces on the command line, such as the files of a job's ranks. */
#pragma once

#include "base/array.h"
#include "base/error.h"

typedef TW_ARRAY(char *) tw_owned_paths;

void tw_owned_paths_free(tw_owned_paths *paths);

/* Whether it is a folder that no reader takes as one trace. */
bool tw_is_folder_of_traces(const char *path);

/* Appends the traces that are directly in a folder, by name, with numbers in rising order. It warns
 * on standard error of each other entry that is not hidden. */
TW_NODISCARD bool tw_list_folder(const char *folder, tw_owned_paths *paths, struct tw_error *err);
