/* What the GPU analysis knows of one trace, and the part of its file that says where the rest is.
 */
#pragma once

#include "analyses/common/links/source.h"
#include "analyses/gpu/analysis.h"
#include "analyses/gpu/collectives.h"
#include "analyses/gpu/streams.h"
#include "analyses/gpu/timeline.h"

/* For a trace with no activities, all but `processes` is zero. */
struct tw_gpu {
    const struct tw_processes *processes;
    struct tw_state *state; /* The rows of devices and of waits. */
    const struct tw_names *names;
    TW_ARRAY(struct tw_device) devices; /* By rising id. */
    TW_ARRAY(struct tw_stream_id) streams;
    struct tw_activities activities;
    struct tw_collectives collectives;
    struct tw_wait_rows waits;
    struct tw_stored_links links;
};

/* Stores one that has been built. Its rows and its links are stored apart. */
TW_NODISCARD bool tw_gpu_save(struct tw_gpu *gpu, struct tw_store *store, struct tw_error *err);
void tw_gpu_free(struct tw_gpu *gpu);

/* For the descriptor, and for all that have an `applies`. */
void *tw_gpu_open(struct tw_store *store, const void *const *sources, struct tw_error *err);
void tw_gpu_close(void *result);
bool tw_gpu_applies(const void *result);
