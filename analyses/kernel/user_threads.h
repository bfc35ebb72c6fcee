/* Finds, in a kernel trace, the threads of another trace whose ids may be a container's: those
 * that tw_thread_has_inner_ids(). */
#pragma once

#include "analyses/kernel/analysis.h"

struct tw_user_threads;

/* It borrows `kernel`. Use it from one thread at a time. */
struct tw_user_threads *tw_user_threads_create(const struct tw_kernel_result *kernel,
                                               struct tw_error *err);
void tw_user_threads_destroy(struct tw_user_threads *threads); /* Accepts NULL. */

/* The kernel's thread, or 0 if the traces do not tell or cannot be read. `born_ns` is the start of
 * the `user` thread's life, in the kernel trace's time. */
tw_thread_number tw_user_threads_find(struct tw_user_threads *threads,
                                      const struct tw_processes *user, tw_thread_number number,
                                      int64_t born_ns);
