/* LTTng-UST gives only the ids of a program's own pid namespace. This follows what the kernel's
 * events tell of namespaces, and puts each event from user space on the host's thread. The
 * functions that can fail are false if memory ran out. */
#pragma once

#include "base/event/event.h"
#include "readers/common/linux/host_threads.h"

enum { TW_CTF_MAX_FOLLOWED = 1 << 20 };

/* What the switches tell of a CPU. */
struct tw_ctf_cpu {
    bool is_known;
    bool has_ended; /* One of its kernel streams has ended, so `tid` may be out of date. */
    int64_t tid;
};

/* An event's thread. Either id may be TW_NO_ID. */
struct tw_ctf_ids {
    int64_t tid, pid;
    uint32_t pid_ns;
    bool is_moved;                   /* These are not the ids that the event itself has... */
    bool is_tid_apart, is_pid_apart; /* ...or they are, but mean something only within `pid_ns`. */
};

/* The host's thread, or TW_NO_ID for the event's own. Of the others, 0 is not known. */
struct tw_ctf_inner_ids {
    int64_t tid, inner_tid, pid_ns;
};

/* A zeroed one is ready. */
struct tw_ctf_containers {
    bool has_kernel, has_user_space;
    struct tw_host_threads hosts;
    struct tw_map numbers;
    TW_ARRAY(struct tw_user_thread) users;
    struct tw_map pid_owners; /* Of a pid: the first user thread that had it. */
    struct tw_map host_pids;  /* Of a pid and its namespace. */
};

/* Leaves it ready, and keeps its flags. */
void tw_containers_forget(struct tw_ctf_containers *containers);

/* Call it before each event. Threads that are forgotten are learned again as they run. */
static inline void tw_containers_bound(struct tw_ctf_containers *containers)
{
    if (TW_UNLIKELY(containers->hosts.links.count + containers->users.count +
                        containers->host_pids.count >
                    TW_CTF_MAX_FOLLOWED))
        tw_containers_forget(containers);
}

/* What the kernel tells of a thread. `pid` may be 0, and `name` empty. */
TW_NODISCARD bool tw_containers_describe(struct tw_ctf_containers *containers, int64_t tid,
                                         int64_t pid, struct tw_str name);
TW_NODISCARD bool tw_containers_fork(struct tw_ctf_containers *containers, int64_t tid, int64_t pid,
                                     struct tw_str name, int64_t ts_ns);

/* If they add to what was known, it completes `ids` with that, and sets `*is_news`. */
TW_NODISCARD bool tw_containers_learn(struct tw_ctf_containers *containers,
                                      struct tw_ctf_inner_ids *ids, bool *is_news);

/* Turns the ids of an event from user space into the host's. `*is_new` tells of its thread. */
TW_NODISCARD bool tw_containers_place(struct tw_ctf_containers *containers,
                                      struct tw_sighting *seen, struct tw_ctf_cpu cpu,
                                      struct tw_ctf_ids *ids, bool *is_new);
