/* A tracker's private state. follow.c updates it event by event; tracker.c creates and settles it.
 */
#pragma once

#include "analyses/common/processes/marker_pids.h"
#include "analyses/common/processes/model.h"
#include "analyses/engine/tracker.h"
#include "base/map.h"

/* The map `living` finds a thread by a key and a scope:
 *
 *   thread                        key         scope
 *   of a kernel trace             its tid     KERNEL_TID
 *   idle                          its CPU     IDLE_BIT
 *   local (TW_EVENT_LOCAL_TID)    its tid     its process's number
 *   local, with text for a tid    that name   its process's number | TEXT_BIT
 *
 * A thread that has both kernel and local events is listed twice. */
#define KERNEL_TID UINT64_C(0)
#define TEXT_BIT (UINT64_C(1) << 40)
#define IDLE_BIT (UINT64_C(1) << 41)

#define NOT_SEEN INT64_MAX /* The start of a life known only from untimed metadata. */

/* What is kept for a thread only while the trace is read. */
struct tracked {
    int64_t dumped_parent_tid; /* A parent that had not been seen yet. */
    /* Threads that were cloned from one another share a process, even before its pid is known.
     * This is the first of such a group, or 0 in that thread itself. A member whose pid the trace
     * never gives joins the first one's process. */
    tw_thread_number first_of_group;
    uint8_t name_rank, pid_rank; /* How far each is trusted: enum rank in follow.c. */
    uint8_t forks_seen; /* A bit for each of a birth's two events; cleared when the thread runs. */
};

enum { RECENT_BITS = 13, KERNEL_TIDS = 1 << 22 /* Linux gives out no higher one. */ };

/* An entry in the cache of local threads with numeric ids. It is valid only in its own era. */
struct recent {
    int64_t tid, pid;
    tw_thread_number number;
    uint32_t era;
};

struct tw_process_tracker {
    struct recent recent[1 << RECENT_BITS];
    uint32_t era; /* Counts forks, since each may give a tid or pid a new meaning. */
    struct tw_processes model;
    TW_ARRAY(struct tracked) tracked;
    struct tw_map living;
    struct tw_map by_pid;  /* The latest process with each pid. */
    struct tw_map leaders; /* For a process whose fork was seen, the thread that it began with. */
    /* A cache of `living` for kernel threads whose life has a start: first the idle ones by CPU,
     * from TW_NO_CPU on, and then the others by tid. Only the pages in use take memory. */
    tw_thread_number *seen_threads;
    tw_thread_number on_cpu[TW_MAX_CPUS]; /* By the last switch; 0 after a loss of events. */
    struct tw_marker_pids marker_pids;
    struct tw_name_map names;
    TW_ARRAY(struct tw_actors) actors; /* For each event of the last batch. */
    int64_t now_ns;
    uint32_t ordinal;
    struct tw_error err;
};

enum { IDLE_PLACES = TW_MAX_CPUS + 1, SEEN_PLACES = IDLE_PLACES + KERNEL_TIDS };

static inline struct tw_thread *thread_at(struct tw_process_tracker *tracker,
                                          tw_thread_number number)
{
    TW_ASSERT(number < tracker->model.threads.count);
    return &tracker->model.threads.items[number];
}

static inline tw_thread_number first_of_group(struct tw_process_tracker *tracker,
                                              tw_thread_number number)
{
    tw_thread_number first = tracker->tracked.items[number].first_of_group;

    return first ? first : number;
}

/* These give 0 past a limit or without memory, which tw_tracker_check() then reports. */
tw_process_number tw_tracker_process_for(struct tw_process_tracker *tracker, struct tw_id pid);
tw_thread_number tw_tracker_add_thread(struct tw_process_tracker *tracker, struct tw_id tid,
                                       uint64_t key, uint64_t scope);

TW_NODISCARD bool tw_tracker_check(const struct tw_process_tracker *tracker, struct tw_error *err);
