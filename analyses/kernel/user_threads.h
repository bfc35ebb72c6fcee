/* Finds, in a kernel trace, the threads of another trace whose ids may be a container's: those
 * that tw_thread_has_inner_ids(). Use from one thread at a time. */
#pragma once

#include "analyses/kernel/analysis.h"
#include "readers/linux/host_threads.h"

/* A zeroed one is ready. It serves one kernel trace. */
struct tw_user_threads {
    struct tw_host_threads hosts; /* Numbered as the kernel's threads are. */
    bool is_filled;
};

void tw_user_threads_free(struct tw_user_threads *threads);

/* The kernel's thread, or 0 if the traces do not tell or cannot be read. `shift_ns` leads from a
 * time of the `user` trace to the kernel's. */
tw_thread_number tw_user_threads_find(struct tw_user_threads *threads,
                                      const struct tw_kernel_result *kernel,
                                      const struct tw_processes *user, tw_thread_number number,
                                      int64_t shift_ns);
