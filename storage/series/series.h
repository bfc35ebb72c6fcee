/* A series: records that follow one another in time without gaps, such as the states of a thread,
 * stored so that a view reads about as many records as it has pixels, at any zoom. State systems
 * and arrows are built on it.
 *
 * Tiers. Picture grids over the time axis, with lines every 1, 2, 4, 8... ns. A record's tier names
 * the coarsest grid that has a line after its start and by its end: tier k for lines 2^(k-1) ns
 * apart, and tier 0 for a record of no length. The records of tier k and above are what a view
 * needs if its pixels are that wide: they include every record as long as a pixel, and there is at
 * most one for each pixel.
 *
 * The tree. Leaves hold all records, in order. A block above them lists its children, and with each
 * a copy of the child's records from some tier up. That tier, the child's floor, is chosen so that
 * at most a sixth are copied. A reader that wants no tier below the floor takes the copies, and
 * does not read the child.
 *
 * For example, a leaf holds these six records:
 *
 *     record   A     B     C     D      E       F
 *     time     0-3   3-4   4-5   5-13   13-14   14-15
 *     line     2     4     5     8      14      15       the coarsest that it reaches
 *     tier     2     3     1     4      2       1
 *
 * Its parent may copy one of the six, so the floor is 4 and the copy is D. A view with pixels of
 * 8 ns wants tier 4 and above, and gets D from the parent. One with pixels of 4 ns wants tier 3
 * too, so it reads the leaf, and gets B and D.
 *
 * docs/storage-format.md has the bytes. */
#pragma once

#include "base/array.h"
#include "base/assert.h"
#include "base/budget.h"
#include "base/range.h"
#include "storage/store/store.h"

enum { TW_TIER_COUNT = 65, TW_SERIES_MAX_LEVELS = 40, TW_RECORD_TAGS = 4 };

/* What a record holds. The series' user decides what it means. */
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

/* Lets other threads share the work: from now on, up to a few hundred full leaves are queued for
 * tw_series_writer_help(). A failure to write one shows in `err` later, at the latest when a series
 * is finished. */
TW_NODISCARD bool tw_series_writer_defer(struct tw_series_writer *writer, struct tw_error *err);

/* Writes a few of those leaves, and returns false if there are none. Unlike the other calls, any
 * thread may make it at any time. */
bool tw_series_writer_help(struct tw_series_writer *writer);

/* A record in memory, until its leaf is written. If its length or value is too large for a slot, it
 * takes two: the first has TW_WIDE_SLOT_MARK, and the second holds both numbers in `wide`. */
union tw_series_slot {
    struct {
        uint32_t head; /* From the lowest bit: the length, the tag, TW_WIDE_SLOT_MARK. */
        uint32_t value, first, second;
    };
    struct {
        uint64_t length, value;
    } wide;
};

enum { TW_SLOT_LENGTH_BITS = 29 };

/* A series that is being written: the records and blocks that are still in memory. To start one,
 * zero it and set both times to where it begins. */
struct tw_series {
    union tw_series_slot *slots;
    struct tw_series_level *above;
    int64_t start_ns, end_ns; /* Of what `slots` holds. */
    uint16_t count, capacity;
};

/* Adds a record from the series' end to `end_ns`, which must not be earlier. */
TW_RARE void tw_series_add(struct tw_series_writer *writer, struct tw_series *series,
                           int64_t end_ns, const struct tw_payload *payload);

/* The fast path of tw_series_add(). It returns false, and adds nothing, if the leaf is full, the
 * record needs a wide slot, or `end_ns` is too early. */
static inline bool tw_series_try_add(struct tw_series *series, int64_t end_ns,
                                     const struct tw_payload *payload)
{
    uint64_t length = (uint64_t)end_ns - (uint64_t)series->end_ns;

    if (TW_UNLIKELY(length >> TW_SLOT_LENGTH_BITS | payload->value >> 32 ||
                    series->count == series->capacity))
        return false;
    TW_ASSERT(series->count < series->capacity && payload->tag < TW_RECORD_TAGS);
    tw_prefetch_beyond(&series->slots[series->count], TW_CACHE_LINE_BYTES);
    series->slots[series->count++] =
        (union tw_series_slot){ { (uint32_t)length | payload->tag << TW_SLOT_LENGTH_BITS,
                                  (uint32_t)payload->value, payload->first, payload->second } };
    series->end_ns = end_ns;
    return true;
}

/* Gives memory back to the budget, by writing out and freeing all but the smallest buffers. */
void tw_series_spill(struct tw_series_writer *writer, struct tw_series *series);

/* Writes what is left and returns the root block, or TW_NO_BLOCK if there was no record. */
tw_block_id tw_series_finish(struct tw_series_writer *writer, struct tw_series *series);

/* Frees a series. Freeing one that is unfinished drops the queued leaves of all series of its
 * writer, so those must then be freed too. */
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

/* Seeks again with only another `from_ns`, if that is among the records in hand. Otherwise it does
 * nothing, and returns false. */
bool tw_series_seek_nearby(struct tw_series_cursor *cursor, int64_t from_ns);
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
