/* Ties wakeups to the completions that caused them, and writes the analysis's state system.
 *
 * The kernel traces a completion and then, in the same interrupt, wakes those who wait for it. Old
 * kernels trace the wakeup on the woken thread's CPU instead, so the requester counts there too. */
#pragma once

#include "analyses/common/processes/model.h"
#include "storage/state/state_builder.h"

struct tw_completion {
    int64_t ts_ns;
    uint32_t disk; /* Plus one; 0 if there is none. */
    bool is_in_interrupt;
};

/* Start with only `state` set, which also keeps any failure. */
struct tw_disk_wakeups {
    struct tw_state_builder *state;
    TW_ARRAY(struct tw_completion) by_cpu, by_requester;
    tw_attrs attrs; /* By thread. */
};

void tw_disk_wakeups_free(struct tw_disk_wakeups *wakeups);

void tw_disk_wakeups_complete(struct tw_disk_wakeups *wakeups, const struct tw_event *event,
                              uint32_t disk, tw_thread_number requester);

/* Takes events of these kinds. */
#define TW_DISK_WAKEUP_KINDS                                                                       \
    (TW_KIND(TW_EVENT_WAKEUP) | TW_KIND(TW_EVENT_SWITCH) | TW_KIND(TW_EVENT_IRQ_EXIT) |            \
     TW_KIND(TW_EVENT_SOFTIRQ_EXIT))

void tw_disk_wakeups_follow(struct tw_disk_wakeups *wakeups, const struct tw_event *event,
                            const struct tw_actors *actors);
