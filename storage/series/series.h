/* A series: records that follow one another in time without gaps, stored so that reading at any
 * zoom costs what the zoom shows. State rows and arrows are both built on it.
 *
 * A record's tier is the coarsest time grid that it crosses: tier k > 0 crosses a multiple of
 * 2^(k-1) ns, and tier 0 has no length. So the records of tier k and above include every one that
 * lasts 2^(k-1) ns, and a range holds at most one of them for each 2^(k-1) ns.
 *
 * Leaves hold all records in order. A block above lists its children, and with each a copy of that
 * child's records from some tier up (its floor), at most a sixth of them. A reader that wants no
 * tier below a child's floor does not read the child. series_format.h has the bytes. */
#pragma once

#include "base/array.h"
#include "base/budget.h"
#include "base/range.h"
#include "storage/store/store.h"

enum { TW_TIER_COUNT = 65, TW_SERIES_MAX_LEVELS = 40, TW_RECORD_TAGS = 4 };

/* What a record holds. The meaning is the owner's business. */
struct tw_payload {
    uint64_t value;
    uint32_t first, second;
    uint32_t tag; /* Below TW_RECORD_TAGS. */
};

static inline unsigned tw_tier(int64_t start_ns, int64_t end_ns)
{
    uint64_t differing = (uint64_t)start_ns ^ (uint64_t)end_ns;

    return differing ? 64 - (unsigned)__builtin_clzll(differing) : 0;
}

/* The tier from which `range` holds between one and two records for each of its `samples`. */
static inline unsigned tw_tier_for_samples(struct tw_range range, uint32_t samples)
{
    int64_t step_ns = (range.end_ns - range.start_ns) / TW_MAX(samples, 1);

    return tw_tier(0, step_ns > 0 ? step_ns : 1);
}

/* Writing. Use one writer, and its series, from one thread at a time. */

/* The first failure is kept in `err`, and later writes do nothing. */
struct tw_series_writer {
    struct tw_store *store;
    struct tw_budget *budget;
    size_t cramped_bytes; /* For tw_budget_calls_for_spill(). The owner resets it. */
    struct tw_series_backlog *backlog;
    struct tw_buffer block, copies; /* Scratch. */
    struct tw_error err;
};

void tw_series_writer_free(struct tw_series_writer *writer); /* After its series. */

/* From now on, a few hundred full leaves may wait for tw_series_writer_help(). A failure to write
 * them shows in `err` later, and at the latest when a series is finished. */
TW_NODISCARD bool tw_series_writer_defer(struct tw_series_writer *writer, struct tw_error *err);

/* Writes a few of those leaves, and returns false if there are none. Unlike the other calls, any
 * thread may make it at any time. */
bool tw_series_writer_help(struct tw_series_writer *writer);

/* A record that waits for its leaf. If its length or value does not fit, it is marked as wide, and
 * the next slot has both whole. */
union tw_series_slot {
    struct {
        uint32_t head; /* The length, the tag above it, and the mark. */
        uint32_t value, first, second;
    };
    struct {
        uint64_t length, value;
    } wide;
};

enum { TW_SLOT_LENGTH_BITS = 29 };

/* The open end of one series. Zeroed, with both times set to where it begins, it is empty. */
struct tw_series {
    union tw_series_slot *slots;
    struct tw_series_level *above;
    int64_t start_ns, end_ns; /* Of what `slots` holds. */
    uint16_t count, capacity;
};

/* Adds a record from the series' end to `end_ns`, which must not be earlier. */
TW_RARE void tw_series_add(struct tw_series_writer *writer, struct tw_series *series,
                           int64_t end_ns, const struct tw_payload *payload);

/* Does the same in the usual case, and otherwise nothing. Any `end_ns` is safe. */
static inline bool tw_series_try_add(struct tw_series *series, int64_t end_ns,
                                     const struct tw_payload *payload)
{
    uint64_t length = (uint64_t)end_ns - (uint64_t)series->end_ns;

    if (TW_UNLIKELY(length >> TW_SLOT_LENGTH_BITS | payload->value >> 32 ||
                    series->count == series->capacity))
        return false;
    tw_prefetch_beyond(&series->slots[series->count], TW_CACHE_LINE_BYTES);
    series->slots[series->count++] =
        (union tw_series_slot){ { (uint32_t)length | payload->tag << TW_SLOT_LENGTH_BITS,
                                  (uint32_t)payload->value, payload->first, payload->second } };
    series->end_ns = end_ns;
    return true;
}

/* Writes and frees what the budget is charged for. */
void tw_series_spill(struct tw_series_writer *writer, struct tw_series *series);

/* Writes what is left and returns the root block, or TW_NO_BLOCK if there was no record. */
tw_block_id tw_series_finish(struct tw_series_writer *writer, struct tw_series *series);

/* Frees a series. Unless it was finished, all others of its writer must then be freed too. */
void tw_series_free(struct tw_series_writer *writer, struct tw_series *series);

/* Reading. */

struct tw_record {
    int64_t start_ns, end_ns;
    struct tw_payload payload;
};

/* The records that a reader wants. */
struct tw_series_filter {
    int64_t from_ns; /* They end then or later. */
    unsigned min_tier, min_tag;
};

/* A zeroed cursor is ready for tw_series_seek(), and can be used again for another. */
struct tw_series_cursor {
    TW_ARRAY(struct tw_record) records; /* Those wanted of a leaf, or of the copies with a child. */
    size_t at;
    struct tw_store *store;
    uint64_t cache_serial; /* The store's in storage/store/block_cache.h, or 0. A seek keeps it. */
    struct tw_series_filter filter;
    tw_block_id root;
    struct tw_series_frame *frames; /* The blocks from the root down. */
    size_t depth, frame_count;
};

/* Prepares to read records, in order. */
void tw_series_seek(struct tw_series_cursor *cursor, struct tw_store *store, tw_block_id root,
                    struct tw_series_filter filter);
void tw_series_cursor_free(struct tw_series_cursor *cursor);

/* For tw_series_next(). */
enum tw_step tw_series_refill(struct tw_series_cursor *cursor, struct tw_error *err);

/* The record is valid until the cursor moves. */
static inline enum tw_step tw_series_next(struct tw_series_cursor *cursor,
                                          const struct tw_record **record, struct tw_error *err)
{
    enum tw_step step = TW_STEP_ITEM;

    if (TW_UNLIKELY(cursor->at == cursor->records.count))
        step = tw_series_refill(cursor, err);
    if (step == TW_STEP_ITEM)
        *record = &cursor->records.items[cursor->at++];
    return step;
}
