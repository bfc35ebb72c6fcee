/* Keeps DATA/index within a size, by removing the folders that were used longest ago. It takes only
 * what can be rebuilt: never a folder that any process has open or is building, nor one from a
 * newer version, nor that of a listed trace whose source is out of reach. */
#pragma once

#include "analyses/engine/workspace.h"

/* Subcommands leave indexes of traces that the catalog does not list. Unused, they last so long. */
enum { TW_UNLISTED_INDEX_DAYS = 30 };

struct tw_cache_outcome {
    uint64_t bytes; /* What is left. */
    uint64_t evicted;
};

/* `listed` holds all the catalog's traces. A `limit_bytes` of 0 is no limit. */
TW_NODISCARD bool tw_index_cache_trim(const char *data_folder, const tw_trace_rows *listed,
                                      uint64_t limit_bytes, struct tw_cache_outcome *outcome,
                                      struct tw_error *err);
