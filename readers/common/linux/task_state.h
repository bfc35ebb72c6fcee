/* The `prev_state` of sched_switch, which kernels print as letters and store as shifting bits. */
#pragma once

#include "base/event/batch.h"

/* A kernel's version, as TW_KERNEL(4, 14), or 0 if it is not known. */
#define TW_KERNEL(major, minor) ((unsigned)(major) << 8 | (unsigned)(minor))

/* From "4.15.0-65-generic" or "Linux version 4.15...". */
unsigned tw_kernel_version(struct tw_str release);

/* What is known about the numbers of one trace. Zeroed, nothing is. */
struct tw_kernel {
    unsigned version;
    bool raw_bits; /* The tracer wrote the task's own bits, as LTTng does, not ftrace's. */
};

/* Each sets the switch's `variant` and `prev_state`. */
void tw_switch_set_letters(struct tw_batch *batch, struct tw_event *event, struct tw_str letters);
void tw_switch_set_bits(struct tw_batch *batch, struct tw_event *event, uint64_t bits,
                        struct tw_kernel kernel);
