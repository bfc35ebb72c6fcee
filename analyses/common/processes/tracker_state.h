/* The inside of a tracker, which tracker.c keeps and follow.c changes event by event. */
#pragma once

#include "analyses/common/processes/marker_pids.h"
#include "analyses/common/processes/model.h"
#include "analyses/engine/tracker.h"
#include "base/map.h"

/* The second word of a thread's key. A local tid has its process's number there instead. */
#define KERNEL_TID UINT64_C(0)
#define TEXT_BIT (UINT64_C(1) << 40)
#define IDLE_BIT (UINT64_C(1) << 41)

#define NOT_SEEN INT64_MAX /* The start of a life known only from untimed metadata. */

struct tracked {
    int64_t dumped_parent_tid; /* A parent that had not been seen yet. */
    /* Threads that were cloned from one another share a process, even before its pid is known.
     * They point, through `kin`, to one of them; its pid stands for all that learn none. */
    tw_thread_number kin;
    uint8_t name_rank, pid_rank;
    uint8_t forks_seen; /* Which of the two events of one birth; 0 once it has run. */
};

enum { RECENT_BITS = 13, KERNEL_TIDS = 1 << 22 /* Linux gives out no higher one. */ };

/* A local thread that has been seen, by ids that are numbers. */
struct recent {
    int64_t tid, pid;
    tw_thread_number number;
    uint32_t era;
};

struct tw_process_tracker {
    struct recent recent[1 << RECENT_BITS];
    uint32_t era; /* How many times a pid has been used again. */
    struct tw_processes model;
    TW_ARRAY(struct tracked) tracked;
    struct tw_map living, by_pid;
    /* Living threads that have been seen: the idle ones by CPU, from TW_NO_CPU on, and then the
     * others by tid. It spares most lookups in `living`. Only the pages in use take memory. */
    tw_thread_number *seen_threads;
    struct tw_marker_pids marker_pids;
    struct tw_name_map names;
    TW_ARRAY(struct tw_actors) actors;
    int64_t now_ns;
    uint32_t ordinal;
    struct tw_error err;
};

enum { IDLE_PLACES = TW_MAX_CPUS + 1, SEEN_PLACES = IDLE_PLACES + KERNEL_TIDS };

static inline struct tw_thread *thread_at(struct tw_process_tracker *tracker,
                                          tw_thread_number number)
{
    return &tracker->model.threads.items[number];
}

static inline tw_thread_number eldest_kin(struct tw_process_tracker *tracker,
                                          tw_thread_number number)
{
    return tracker->tracked.items[number].kin ? tracker->tracked.items[number].kin : number;
}

/* These give 0 past a limit or without memory, which tw_tracker_check() then reports. */
tw_process_number tw_tracker_process_for(struct tw_process_tracker *tracker, struct tw_id pid);
tw_thread_number tw_tracker_add_thread(struct tw_process_tracker *tracker, struct tw_id tid,
                                       uint64_t key, uint64_t scope);

TW_NODISCARD bool tw_tracker_check(const struct tw_process_tracker *tracker, struct tw_error *err);
