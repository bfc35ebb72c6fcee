/* The kernel's findings: long waits for a CPU, and for a lock. It has no file. */
#pragma once

#include "analyses/common/causes/finder.h"

extern const struct tw_analysis_class tw_waits_analysis;

/* Its two halves. The search's result is the kernel analysis's. */
TW_NODISCARD bool tw_find_cpu_waits(const struct tw_finding_search *search, struct tw_error *err);
TW_NODISCARD bool tw_find_lock_waits(const struct tw_finding_search *search, struct tw_error *err);

/* A wait that may be worth a finding. */
struct tw_wait {
    struct tw_range times;
    tw_thread_number thread;
    union {
        int64_t cpu;      /* Whose queue it was in. */
        uint64_t address; /* Of a futex. */
    };
    bool is_plain; /* Of a futex: the operation was FUTEX_WAIT. */
    bool is_certain;
};

typedef TW_ARRAY(struct tw_wait) tw_wait_list;

/* Adds a wait, but may forget all except the longest few thousand. False if memory ran out. */
TW_NODISCARD bool tw_waits_add(tw_wait_list *waits, struct tw_wait wait);

/* Only a wait's events tell whether it matters, and decoding them all would cost a good part of
 * indexing. This keeps the longest waits that lie, by their start or their end, in a small share of
 * the event store's blocks, and sorts them by that time. */
TW_NODISCARD bool tw_waits_narrow(tw_wait_list *waits, const struct tw_event_index *events,
                                  bool by_end, struct tw_error *err);
