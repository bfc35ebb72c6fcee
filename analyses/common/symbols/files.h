/* Which symbol files there are for a trace. Nothing here opens one. */
#pragma once

#include "analyses/common/symbols/mappings.h"
#include "analyses/workspace/experiment.h"
#include "base/os/files.h"

struct tw_symbol_file {
    char *path;
    tw_name object;   /* The path of the mappings that it was found through, if any. */
    uint64_t inode;   /* If not 0, it describes only the mappings of this inode. */
    bool is_optional; /* Nobody put it there for this trace, so its faults go unreported. */
};

/* Zeroed, it is empty. */
struct tw_symbol_files {
    TW_ARRAY(struct tw_symbol_file) list; /* Those that users named come first. */
    uint64_t digest;                      /* Changes when any of them does. */
    const struct tw_index *index;         /* Whose they are, or NULL. */
    bool failed;                          /* Memory ran out. */
};

void tw_symbol_files_free(struct tw_symbol_files *files);

/* Adds those of the experiment (which may be NULL) and the options, and those named like the trace.
 */
void tw_symbol_files_of_trace(struct tw_symbol_files *files, const struct tw_index *index,
                              const struct tw_experiment *experiment);

/* Adds those for one mapped object: beside the trace, by its build id, and at its own path. */
void tw_symbol_files_of_object(struct tw_symbol_files *files, const struct tw_index *index,
                               const struct tw_mappings *mappings, uint32_t number);

/* Where a distribution puts the debug file of a build. False unless the id is hexadecimal. */
bool tw_debug_file_path(struct tw_path *path, struct tw_str build_id);

/* The parts of those two that look beside a trace, for one at another path. */
void tw_symbol_files_beside(struct tw_symbol_files *files, const char *path);
void tw_symbol_files_of_object_beside(struct tw_symbol_files *files, const char *trace_path,
                                      const struct tw_mappings *mappings, uint32_t number);
