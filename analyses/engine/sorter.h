/* Puts any number of events into time order, stably and in bounded memory.
 *
 * It holds the latest batches, and once it is full gives out the earliest events among them. As
 * long as no event arrives too late for that, what it gives is the sorted trace: run 0. Such an
 * event starts another run. The runs then go to a scratch store, and are merged at the end.
 *
 * One thread may call tw_sorter_take() while another makes the other calls. */
#pragma once

#include "storage/events/events.h"

struct tw_sorter_limits {
    size_t held_bytes; /* By all sorters together. But each may hold a quarter of it. */
    size_t fan_in;     /* How many stored runs are merged at once: 2 or more. */
};

#define TW_SORTER_LIMITS ((struct tw_sorter_limits){ .held_bytes = TW_MIB(48), .fan_in = 128 })

struct tw_sorter;

struct tw_sorter *tw_sorter_create(struct tw_sorter_limits limits, const atomic_bool *cancel,
                                   struct tw_error *err);
void tw_sorter_destroy(struct tw_sorter *sorter); /* Accepts NULL. */

/* About what a batch counts towards the limit. */
static inline size_t tw_sorter_cost(const struct tw_batch *batch)
{
    return batch->events.count * sizeof(struct tw_event) + tw_batch_text_bytes(batch);
}

/* Takes the contents of a sorted batch that is not empty, and leaves it empty. */
TW_NODISCARD bool tw_sorter_add(struct tw_sorter *sorter, struct tw_batch *batch,
                                struct tw_error *err);

/* If the sorter is full, fills an empty batch with the next events of the run numbered `*run`.
 * Otherwise it gives TW_STEP_END. */
enum tw_step tw_sorter_take(struct tw_sorter *sorter, struct tw_batch *batch, size_t *run,
                            struct tw_error *err);

/* Whether an event has come too late for run 0. The sorter must then be given a store. */
bool tw_sorter_has_later_runs(struct tw_sorter *sorter);

/* Takes over `scratch`, even if it fails. `first_run` lists the blocks in it: what was taken so far
 * or, before anything is added, earlier events in order. */
TW_NODISCARD bool tw_sorter_give_store(struct tw_sorter *sorter, struct tw_store *scratch,
                                       const struct tw_event_index *first_run,
                                       struct tw_error *err);

/* Once it has a store: gives back a batch that was taken, after tw_batch_sort(). They must come in
 * their order.
 */
TW_NODISCARD bool tw_sorter_keep(struct tw_sorter *sorter, size_t run,
                                 const struct tw_packed_events *packed, struct tw_error *err);

/* Once all are added: fills an empty batch with the next of the events that it holds or keeps. Or
 * if those are a block that needs no merging, it fills the empty `block` with that instead. */
enum tw_step tw_sorter_next(struct tw_sorter *sorter, struct tw_batch *batch,
                            struct tw_buffer *block, struct tw_error *err);
