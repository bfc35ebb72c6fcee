/* What the host was doing while a GPU waited for it to launch something. */
#pragma once

#include "analyses/callstack/analysis.h"
#include "analyses/common/causes/readers.h"
#include "analyses/gpu/result.h"

/* Use from one thread at a time. */
struct tw_host {
    const struct tw_gpu *gpu;
    const struct tw_recorded_stacks *stacks;
    struct tw_state_readers readers;
};

struct tw_host *tw_host_create(struct tw_index *index, struct tw_error *err);
void tw_host_destroy(struct tw_host *host); /* Accepts NULL. */

/* The two innermost calls that take more than half of a gap. Either may be none. Calls that hold
 * all the device's work tell nothing, and do not count; nor does the profiler's own step. */
struct tw_host_calls {
    tw_name outer, inner;
};

TW_NODISCARD bool tw_host_calls_in(struct tw_host *host, const struct tw_device *device,
                                   const struct tw_stretch *gap, struct tw_host_calls *calls,
                                   struct tw_error *err);

/* Whether calls of two traces have the same names. */
bool tw_host_calls_equal(const struct tw_host *host_a, struct tw_host_calls a,
                         const struct tw_host *host_b, struct tw_host_calls b);

/* Appends "aten::conv2d > cudaMalloc", or nothing if there is no call. */
void tw_host_calls_describe(const struct tw_host *host, struct tw_host_calls calls,
                            struct tw_buffer *out);

struct tw_host_share {
    struct tw_host_calls calls;
    struct tw_stretch_sum gaps;
};

typedef TW_ARRAY(struct tw_host_share) tw_host_shares;

/* Fills the empty `shares` with a device's gaps before launches, added up by their calls, the most
 * time first. It passes over gaps shorter than `least_ns`. */
TW_NODISCARD bool tw_host_shares_of(struct tw_host *host, const struct tw_device *device,
                                    struct tw_range range, int64_t least_ns,
                                    const atomic_bool *cancel, tw_host_shares *shares,
                                    struct tw_error *err);
