/* Reads the samples, allocations and markers of a Firefox profile's threads. */
#pragma once

#include "readers/gecko/tables.h"

enum { TW_NS_PER_MS = 1000000 };

struct tw_gecko_process {
    struct tw_profile *profile;
    struct tw_gecko_tables shared;
    int64_t start_ns;         /* Its times count from here. */
    int64_t interval_ns;      /* Between samples, or 0. */
    struct tw_token cpu_unit; /* Of `threadCPUDelta`. */
    tw_name product;
};

/* Returns the thread's number in the profile. */
uint32_t tw_gecko_read_thread(struct tw_gecko_process *process, struct tw_token object);

/* A counter belongs to the process that it names, or else to that of the thread of this number. */
void tw_gecko_read_counter(const struct tw_gecko_process *process, uint32_t number,
                           struct tw_token counter);

/* The member `allocations` of an old DevTools recording, for the thread of this number. */
void tw_gecko_read_recorded_allocations(const struct tw_gecko_process *process, uint32_t number,
                                        struct tw_token allocations);
