/* The critical path of a thread: its own states, with each sleep that another thread ended replaced
 * by that thread's critical path over the same time. It is read from the stored sleeps, which name
 * their wakers, so it costs what it holds. */
#pragma once

#include "analyses/kernel/split.h"

struct tw_path_step {
    struct tw_range times; /* The end is the next step's start. */
    tw_thread_number thread;
    enum tw_activity activity;
    struct tw_waker waker;     /* Of a sleep. */
    struct tw_syscall syscall; /* That it slept in. */
    bool is_inferred; /* Its own wait is, or one through which the path came to its thread. */
};

struct tw_path_walk;

/* `thread` is from tw_kernel_find_thread(), and not 0. */
struct tw_path_walk *tw_path_walk_create(const struct tw_kernel_result *kernel,
                                         tw_thread_number thread, struct tw_range range,
                                         const atomic_bool *cancel, struct tw_error *err);
void tw_path_walk_destroy(struct tw_path_walk *walk); /* Accepts NULL. */

/* The steps tile the range, in order, and each has some length. */
enum tw_step tw_path_walk_next(struct tw_path_walk *walk, struct tw_path_step *step,
                               struct tw_error *err);
