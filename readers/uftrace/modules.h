/* The functions of each program and library, from the .sym and .dbg files that uftrace saved. */
#pragma once

#include "base/map.h"
#include "readers/uftrace/folder.h"

struct tw_uftrace_function {
    uint64_t address, end;
    struct tw_str name;
    struct tw_str debug_specs[2]; /* Of the arguments and the result, by the debug information. */

    /* The rest are caches for callers. */
    tw_name batch_name; /* In batch number `batch`. */
    uint32_t batch;
    tw_name specs[2];
    bool has_specs;
};

/* A zeroed set is empty. */
struct tw_uftrace_modules {
    struct tw_names keys; /* Each is a path, a NUL and a build id, and numbers its module. */
    TW_ARRAY(struct tw_uftrace_module) all;
    struct tw_buffer key;
};

void tw_uftrace_modules_free(struct tw_uftrace_modules *modules);

/* The number of a module, or 0 if memory ran out. Its files are read when it is first searched. */
tw_name tw_uftrace_module_for(struct tw_uftrace_modules *modules, struct tw_str path,
                              struct tw_str build_id);

/* The function at `address` as the module's files count, which lives as long as the set; or NULL,
 * with `err` set only if reading failed. */
struct tw_uftrace_function *tw_uftrace_module_find(struct tw_uftrace_modules *modules,
                                                   struct tw_uftrace_folder *folder, tw_name number,
                                                   uint64_t address, struct tw_error *err);
