/* Keeps DATA/index within a size. It takes only what can be built again, in three rounds, each from
 * the folder used longest ago: what is derived from event stores, the event stores of unlisted
 * traces, and those of listed traces whose source is still their recording. It never touches a
 * folder that any process has open or is building, nor one from a newer version. */
#pragma once

#include "analyses/engine/engine.h"

/* Subcommands leave indexes of traces that the catalog does not list. Unused, they last so long. */
enum { TW_UNLISTED_INDEX_DAYS = 30 };

struct tw_cache_outcome {
    uint64_t bytes; /* What is left. */
    uint64_t freed_bytes;
    uint64_t evicted; /* Folders that gave up anything. */
};

/* Removes the indexes of unlisted traces, however recent; with `listed_too`, also all that can be
 * built again of the others. */
TW_NODISCARD bool tw_index_cache_empty(const char *data_folder, const tw_trace_rows *listed,
                                       bool listed_too, struct tw_cache_outcome *outcome,
                                       struct tw_error *err);

/* Trimming looks at every index. With hundreds of them it gets only a twentieth of the time, among
 * all processes: this tells whether its turn has come. */
bool tw_index_cache_is_due(const char *data_folder);

/* `listed` holds all the catalog's traces. */
TW_NODISCARD bool tw_index_cache_trim(const struct tw_engine_options *options,
                                      const tw_trace_rows *listed, struct tw_cache_outcome *outcome,
                                      struct tw_error *err);
