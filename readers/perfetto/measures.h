/* What the samples of the recorder's `linux.perf` source count, and how much each stands for. */
#pragma once

#include "base/array.h"
#include "base/event/event.h"
#include "readers/common/protobuf.h"

enum { TW_MAX_SAMPLED_COUNTERS = 32, TW_MAX_SAMPLED_COUNTS = 1 << 23 };

struct tw_perfetto;

/* Every reading of a sampled counter in the file. A zeroed set has not been filled yet. */
struct tw_sampled_counts {
    TW_ARRAY(struct tw_sampled_count) all;
    bool is_filled;
};

struct tw_weight {
    tw_name measure;
    enum tw_unit unit;
    int64_t amount;
};

/* Gives the weights of a PerfSample, that of its timebase first, and returns how many it has. */
size_t tw_weigh_sample(struct tw_perfetto *in, const struct tw_message *sample,
                       struct tw_weight weights[TW_MAX_SAMPLED_COUNTERS]);
