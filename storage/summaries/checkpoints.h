/* Checkpoints: the running total of each of a set of small dense keys, noted now and then along a
 * log that is stored elsewhere. The totals over a range are the difference of two checkpoints, plus
 * the log at the range's two edges.
 *
 * Checkpoints lie further apart the more keys there are. So they stay a small share of the log, and
 * a query's cost follows the size of its answer. A position is a time or a rank. */
#pragma once

#include "base/array.h"
#include "storage/store/store.h"

/* Start with only `store` set. Use from one thread at a time. */
struct tw_checkpoints_builder {
    struct tw_store *store;
    TW_ARRAY(int64_t) totals; /* By key. */
    TW_ARRAY(uint32_t) keys;  /* Those whose total is not 0. */
    size_t additions;         /* Since the last checkpoint. */
    struct tw_buffer list, block;
    bool failed;
};

/* Starts a log, also after another was finished. Nothing in it lies before `position`. */
void tw_checkpoints_begin(struct tw_checkpoints_builder *builder, int64_t position);

/* `amount` must be above 0, and is the sum of `items` items of the log. */
static inline void tw_checkpoints_add(struct tw_checkpoints_builder *builder, uint32_t key,
                                      int64_t amount, size_t items)
{
    if (TW_UNLIKELY(key >= builder->totals.count || !builder->totals.items[key]) &&
        !(tw_array_extend(&builder->totals, (size_t)key + 1) &&
          tw_array_push(&builder->keys, key))) {
        builder->failed = true;
        return;
    }
    builder->totals.items[key] += amount;
    builder->additions += items;
}

static inline bool tw_checkpoints_are_due(const struct tw_checkpoints_builder *builder)
{
    return builder->additions >= TW_MAX(builder->keys.count * 16, 4096);
}

/* Notes the totals. All that was added lies before `position`, and all that follows does not. */
TW_NODISCARD bool tw_checkpoints_note(struct tw_checkpoints_builder *builder, int64_t position,
                                      struct tw_error *err);

/* Notes them once more, and returns the root block, or TW_NO_BLOCK on failure. */
tw_block_id tw_checkpoints_finish(struct tw_checkpoints_builder *builder, int64_t position,
                                  struct tw_error *err);
void tw_checkpoints_builder_free(struct tw_checkpoints_builder *builder);

struct tw_checkpoints_query {
    struct tw_store *store;
    tw_block_id root;
    int64_t *totals; /* By key. They are added to. */
    size_t key_limit;
    /* Adds the log from `from` until just before `to`, which is larger, to the totals. */
    bool (*replay)(void *context, int64_t from, int64_t to, struct tw_error *err);
    void *context;
};

/* Adds the totals from `from` until just before `to`. */
TW_NODISCARD bool tw_checkpoints_sum(const struct tw_checkpoints_query *query, int64_t from,
                                     int64_t to, struct tw_error *err);
