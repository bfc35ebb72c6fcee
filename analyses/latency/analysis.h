/* System-call latency and wakeup latency: segment indexs of the kernel analysis's segments, and
 * their outputs. */
#pragma once

#include "analyses/engine/analysis.h"
#include "analyses/kernel/analysis.h"
#include "storage/segments/segment_index.h"

struct tw_latency_result {
    const struct tw_kernel_result *kernel;
    struct tw_segment_index syscalls, wakeups;
};

extern const struct tw_analysis_class tw_latency_analysis;
