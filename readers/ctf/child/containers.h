/* LTTng-UST gives only the ids of a program's own pid namespace. This follows what the kernel's
 * events tell of namespaces, and puts each event from user space on the host's thread. */
#pragma once

#include "base/event/fields.h"
#include "readers/common/linux/host_threads.h"

enum tw_ns_key {
    TW_NS_TID,
    TW_NS_VTID,
    TW_NS_VTIDS,
    TW_NS_INODE,
    TW_NS_CONTEXT_VTID,
    TW_NS_CONTEXT_INODE,
    TW_NS_KEY_COUNT
};

struct tw_ns_plan {
    size_t positions[TW_NS_KEY_COUNT]; /* From 1; 0 for a field that this type lacks. */
    bool has_any;
};

void tw_ns_compile(struct tw_ns_plan *plan, struct tw_str name, const struct tw_field *fields,
                   size_t count);

/* What the switches tell of a CPU. */
struct tw_ctf_cpu {
    bool is_known;
    bool has_ended; /* One of its kernel streams has ended, so `tid` may be out of date. */
    int64_t tid;
};

/* A zeroed one is ready. It lives as long as the program. */
struct tw_ctf_containers {
    bool has_kernel, has_user_space;
    struct tw_host_threads hosts;
    struct tw_map numbers;
    TW_ARRAY(struct tw_user_thread) users;
    struct tw_map pid_owners; /* Of a pid: the first user thread that had it. */
    struct tw_map host_pids;  /* Of a pid and its namespace. */
};

/* Both take the batch's events from `at` on, which one record made, and may add derived ones.
 * False if memory ran out. */
TW_NODISCARD bool tw_containers_learn(struct tw_ctf_containers *containers,
                                      const struct tw_ns_plan *plan, const struct tw_field *fields,
                                      struct tw_batch *batch, size_t at);
TW_NODISCARD bool tw_containers_place(struct tw_ctf_containers *containers,
                                      const struct tw_ns_plan *plan, const struct tw_field *fields,
                                      struct tw_batch *batch, size_t at, struct tw_ctf_cpu cpu);
