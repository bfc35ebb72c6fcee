/* The names of system calls that a trace gives only by number. They are looked up at query time,
 * because a reader may learn the architecture after the last event. */
#pragma once

#include "analyses/kernel/analysis.h"

#define TW_NUMBERED_SYSCALL "syscall " /* With the number after it, the recorded name. */

struct tw_syscall_namer {
    const struct tw_names *names;
    enum tw_syscall_table table;
};

/* The table in which this call makes threads, if any. No other architecture uses those numbers so.
 */
enum tw_syscall_table tw_syscall_table_of_fork(int64_t number);

/* `architecture` is the trace's property. If that is NULL, the trace's forks decide. */
struct tw_syscall_namer tw_syscall_namer_for(const struct tw_kernel_result *kernel,
                                             const char *architecture);
struct tw_syscall_namer tw_syscall_namer_of(const struct tw_kernel_result *kernel,
                                            const struct tw_index *index);

/* `recorded` is one of the state system's names. The text lives as long as the result. */
struct tw_str tw_syscall_label(const struct tw_syscall_namer *namer, tw_name recorded);
