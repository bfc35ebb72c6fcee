/* One recording may hold the packets of further machines, such as virtual ones. Each has its own
 * pids, CPUs and clocks, so each gets a decoder, whose events are then moved clear of the host's.
 */
#pragma once

#include "readers/perfetto/decoder.h"

/* The Nth further machine has N times these added to its ids and to its CPUs' numbers. */
enum { TW_MACHINE_IDS = 100000000, TW_MACHINE_CPUS = 1000 };
enum { TW_MAX_MACHINES = TW_MAX_CPUS / TW_MACHINE_CPUS }; /* With the host. */

/* Moves the batch's events from `first` on, which are of the `number`th further machine. */
void tw_move_machine_events(struct tw_perfetto *in, struct tw_perfetto *host, size_t number,
                            size_t first);
