/* For other time graphs that show a thread's status as Thread Status does. */
#pragma once

#include "analyses/engine/rows.h"
#include "analyses/kernel/syscalls.h"

void tw_thread_status_styles(struct tw_sink *sink);

/* For a thread's attribute. The context is a struct tw_syscall_namer. */
tw_painter tw_thread_status_paint;

TW_NODISCARD bool tw_thread_status_tooltip(const struct tw_kernel_result *kernel,
                                           const struct tw_index *index, tw_attr thread,
                                           int64_t ts_ns, struct tw_sink *sink,
                                           struct tw_error *err);
