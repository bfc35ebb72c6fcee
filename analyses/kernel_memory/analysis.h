/* The pages that the kernel's page allocator gave out and took back, by the thread that was
 * running. The result is a struct tw_usage. */
#pragma once

#include "analyses/engine/analysis.h"

extern const struct tw_analysis_class tw_kernel_memory_analysis;
