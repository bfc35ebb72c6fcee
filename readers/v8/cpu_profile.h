/* V8's Profiler.Profile, which comes whole or in chunks. Start with `table.profile` set and the
 * rest zeroed, set the time, add each part, and then finish. */
#pragma once

#include "readers/common/profile/json.h"
#include "readers/common/profile/stack_table.h"

struct tw_v8_profile {
    struct tw_stack_table table;
    int64_t now_ns;   /* That of the latest sample, or at first of the start. */
    int64_t shift_ns; /* To add to the times that the profile itself gives. */
    TW_ARRAY(struct tw_v8_sample) samples, hits;
    bool has_times;
};

/* `time_deltas` is absent unless they stand outside the object, as in a chunk. */
void tw_v8_add(struct tw_v8_profile *v8, struct tw_token object, struct tw_token time_deltas);

/* Adds the samples to the profile, and leaves `v8` as at the start. `bits` may make them
 * TW_SERIES_COUNTED. */
void tw_v8_finish(struct tw_v8_profile *v8, uint32_t thread, unsigned bits);
