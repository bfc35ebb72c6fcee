/* Merges sorted runs of events, stably. Use from one thread at a time. A zeroed merge is empty. */
#pragma once

#include "storage/events/events.h"

typedef TW_ARRAY(struct tw_event_block) tw_run_blocks;

/* A batch in memory, blocks in the merge's store, or the one and then the others. */
struct tw_run {
    struct tw_batch batch;
    tw_run_blocks blocks;
    uint64_t order;    /* On a tie, the events of the run with the lower one go first. */
    size_t held_bytes; /* For its owner. */
    size_t next_block, at;
    struct tw_name_map names;
    uint64_t names_for; /* The serial of the batch that `names` leads to. */
};

void tw_run_destroy(struct tw_run *run); /* Accepts NULL. */

typedef TW_ARRAY(struct tw_run *) tw_runs;

struct tw_merge {
    struct tw_store *store; /* Borrowed. Only runs with blocks need it. */
    tw_runs ended;          /* Its owner may take them, to use their memory again. */
    TW_ARRAY(struct tw_run_head) heap;
    uint64_t serial; /* Of the batch being filled. */
    struct tw_codec *codec;
    struct tw_buffer bytes;
};

void tw_merge_free(struct tw_merge *merge);

/* Takes over `run`, even if it fails. */
TW_NODISCARD bool tw_merge_add(struct tw_merge *merge, struct tw_run *run, struct tw_error *err);

static inline bool tw_merge_has_events(const struct tw_merge *merge)
{
    return merge->heap.count;
}

/* If the earliest events are a stored block of at least `events` that no other falls among, takes
 * it as it is. Otherwise gives TW_STEP_END. */
enum tw_step tw_merge_take_block(struct tw_merge *merge, size_t events, struct tw_buffer *block,
                                 struct tw_error *err);

/* Fills an empty batch with the earliest events, up to about this size. It ends batches between
 * instants where it can, so that tw_batch_sort() sees each tie whole, and before a block of half
 * that size which could be taken as it is. */
TW_NODISCARD bool tw_merge_take(struct tw_merge *merge, size_t events, size_t text_bytes,
                                struct tw_batch *batch, struct tw_error *err);
