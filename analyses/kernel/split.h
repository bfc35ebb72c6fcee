/* How a thread spent a range of time. */
#pragma once

#include "analyses/kernel/analysis.h"

enum tw_activity {
    TW_RUNNING, /* On a CPU, whether in user mode, a system call or an interrupt. */
    TW_RUNNABLE,
    TW_BLOCKED,
    TW_ACTIVITY_UNKNOWN, /* Also before its birth, after its end, and outside the trace. */
    TW_ACTIVITY_COUNT
};

extern const char *const tw_activity_names[TW_ACTIVITY_COUNT];

/* Of any interval of a thread. */
enum tw_activity tw_activity_of(const struct tw_interval *interval);

struct tw_time_split {
    int64_t ns[TW_ACTIVITY_COUNT]; /* They add up to the range. */
};

/* `thread` is from tw_kernel_find_thread(), and not 0. */
TW_NODISCARD bool tw_split_time(const struct tw_kernel_result *kernel, tw_thread_number thread,
                                struct tw_range range, const atomic_bool *cancel,
                                struct tw_time_split *split, struct tw_error *err);
