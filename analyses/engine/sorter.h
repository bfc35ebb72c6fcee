/* Puts any number of events into time order, stably, through the disk and in bounded memory.
 * Use from one thread at a time.
 *
 * Most events of an unsorted trace still arrive in order. Those stay in the blocks that they came
 * in and form the first run; only the late ones are gathered and sorted into further runs. */
#pragma once

#include "storage/events/events.h"

struct tw_sorter_limits {
    size_t run_events; /* How many late events are sorted in memory at once. */
    size_t fan_in;     /* How many runs are merged at once: 2 or more. */
};

/* Sorting a run holds up the pipeline, so it should take no longer than filling its slots. */
#define TW_SORTER_LIMITS ((struct tw_sorter_limits){ .run_events = 1 << 16, .fan_in = 192 })

struct tw_sorter;

/* Takes over `scratch`, even if it fails. `ordered` lists the blocks in it so far, in order. */
struct tw_sorter *tw_sorter_create(struct tw_store *scratch, const struct tw_event_index *ordered,
                                   struct tw_sorter_limits limits, const atomic_bool *cancel,
                                   struct tw_error *err);
void tw_sorter_destroy(struct tw_sorter *sorter); /* Accepts NULL. */

/* Adds a sorted batch, with its packed form. */
TW_NODISCARD bool tw_sorter_add(struct tw_sorter *sorter, const struct tw_batch *batch,
                                const struct tw_packed_events *packed, struct tw_error *err);

/* Once all are added: fills an empty batch with the next events. It ends batches between instants
 * where it can, so that tw_batch_sort() sees each tie whole. */
enum tw_step tw_sorter_next(struct tw_sorter *sorter, struct tw_batch *batch, struct tw_error *err);
