/* A program knows its threads by the ids of its own pid namespace, which in a container are not
 * the host's. This finds the thread of a kernel trace that such an id means. */
#pragma once

#include "base/array.h"
#include "base/map.h"
#include "base/str.h"

#define TW_HOST_PID_NS INT64_C(0xEFFFFFFC) /* The inode of the initial namespace is fixed. */

/* A number that is not known is 0. */
struct tw_host_thread {
    int64_t tid, pid, inner_tid, pid_ns;
    int64_t end_ns; /* Of its life. */
    char name[16];
};

/* A zeroed set is empty. Threads are numbered from 1, and a tid's lives are added in order. */
struct tw_host_threads {
    TW_ARRAY(struct tw_host_thread) all;
    TW_ARRAY(struct tw_host_link) links;
    struct tw_map last_links;
};

void tw_host_threads_free(struct tw_host_threads *threads);

/* Gives its number, or 0 if memory ran out. */
uint32_t tw_host_threads_add(struct tw_host_threads *threads, int64_t tid);

/* The last that was added with this tid, or 0. */
uint32_t tw_host_threads_last(const struct tw_host_threads *threads, int64_t tid);

static inline struct tw_host_thread *tw_host_thread_at(const struct tw_host_threads *threads,
                                                       uint32_t number)
{
    return &threads->all.items[number - 1];
}

void tw_host_thread_rename(struct tw_host_thread *thread, struct tw_str name);

/* False if memory ran out. */
TW_NODISCARD bool tw_host_threads_set_inner(struct tw_host_threads *threads, uint32_t number,
                                            int64_t inner_tid, int64_t pid_ns);

/* An event from user space, and what the kernel says of its CPU. */
struct tw_sighting {
    int64_t ts_ns, inner_tid, inner_pid, pid_ns;
    struct tw_str name;
    uint32_t running; /* The thread there, or 0. */
    bool rules_out_others;
};

/* The thread that fits best; 0 if none fits, or several fit equally. */
uint32_t tw_host_threads_find(const struct tw_host_threads *threads,
                              const struct tw_sighting *sighting);
