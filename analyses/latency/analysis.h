/* System-call latency and wakeup latency: a segment index over each of those two kinds of segments,
 * which the kernel analysis records, and their outputs. */
#pragma once

#include "analyses/engine/analysis.h"
#include "analyses/kernel/analysis.h"
#include "storage/segments/segment_index.h"

struct tw_latency_result {
    const struct tw_kernel_result *kernel;
    struct tw_segment_index syscalls, wakeups;
};

extern const struct tw_analysis_class tw_latency_analysis;
