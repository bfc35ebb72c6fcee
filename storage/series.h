/* A series: records that follow one another in time without gaps, stored so that reading at any
 * zoom costs what the zoom shows. State rows and arrows are both built on it.
 *
 * A record's tier is the coarsest time grid that it crosses: tier k > 0 crosses a multiple of
 * 2^(k-1) ns, and tier 0 has no length. So the records of tier k and above include every one that
 * lasts 2^(k-1) ns, and a range holds at most one of them for each 2^(k-1) ns.
 *
 * Leaves hold all records in order. A block above lists its children, and with each a copy of that
 * child's records from some tier up (its floor), at most a quarter of them. A reader that wants no
 * tier below a child's floor does not read the child.
 *
 *   block  = level, start, (record... | child...)
 *   record = duration, head byte (tag and payload size), payload
 *   child  = block id, duration, floor byte, sized (gap before, record)...
 *
 * A record's duration and gap are packed by tw_length_pack(), and prefixed. */
#pragma once

#include "base/budget.h"
#include "base/prefixed.h"
#include "base/range.h"
#include "storage/store.h"

enum {
    TW_PAYLOAD_BYTES = 20,
    TW_PAYLOAD_SIZE_BITS = 5, /* Of the head byte; the rest is the tag. */
    TW_RECORD_ROOM_BYTES = TW_VARINT_MAX_BYTES + 1 + TW_PAYLOAD_BYTES,
    TW_TIER_COUNT = 65,
    TW_SERIES_MAX_LEVELS = 40,
};

static inline unsigned tw_tier(int64_t start_ns, int64_t end_ns)
{
    uint64_t differing = (uint64_t)start_ns ^ (uint64_t)end_ns;

    return differing ? 64 - (unsigned)__builtin_clzll(differing) : 0;
}

/* Many traces count in microseconds, and their lengths then take a byte less. */
static inline uint64_t tw_length_pack(int64_t length_ns)
{
    uint64_t micros = (uint64_t)length_ns / 1000;

    return micros * 1000 == (uint64_t)length_ns ? micros * 2 : (uint64_t)length_ns * 2 + 1;
}

static inline uint64_t tw_length_unpack(uint64_t packed)
{
    return packed / 2 * (packed % 2 ? 1 : 1000);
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
    size_t held_bytes, held_after_spill_bytes;
    struct tw_error err;
    uint8_t spare[TW_RECORD_ROOM_BYTES]; /* Takes the records that follow a failure. */
};

/* The open end of one series. Zeroed, with both times set to where it begins, it is empty. */
struct tw_series {
    uint8_t *bytes;
    struct tw_series *above;
    int64_t start_ns, end_ns; /* Of what `bytes` holds. */
    uint16_t size, capacity;
};

/* To add a record from the series' end to `end_ns`, which must not be earlier: begin it, write at
 * most TW_PAYLOAD_BYTES at the address returned, and end it there with a tag below 8. What payload
 * and tag mean is the owner's business. */

TW_NODISCARD bool tw_series_make_room(struct tw_series_writer *writer, struct tw_series *series);

static inline uint8_t *tw_series_begin_record(struct tw_series_writer *writer,
                                              struct tw_series *series, int64_t end_ns)
{
    if (TW_UNLIKELY(!series->bytes || series->capacity - series->size < TW_RECORD_ROOM_BYTES) &&
        !tw_series_make_room(writer, series))
        return writer->spare + 1;
    uint64_t duration = tw_length_pack(end_ns - series->end_ns);

    series->end_ns = end_ns;
    return tw_prefixed_put(series->bytes + series->size, duration) + 1;
}

static inline void tw_series_end_record(struct tw_series_writer *writer, struct tw_series *series,
                                        unsigned tag, uint8_t *payload, const uint8_t *payload_end)
{
    if (TW_UNLIKELY(payload == writer->spare + 1))
        return;
    series->size = (uint16_t)(payload_end - series->bytes);
    payload[-1] = (uint8_t)(tag << TW_PAYLOAD_SIZE_BITS | (unsigned)(payload_end - payload));
}

/* True if the budget is exceeded and this writer has grown enough for spilling to help. Its owner
 * then calls tw_series_spill() on every series, and tw_series_writer_spilled(). */
static inline bool tw_series_writer_should_spill(const struct tw_series_writer *writer)
{
    return writer->held_bytes > writer->held_after_spill_bytes + writer->budget->limit_bytes / 8 &&
           tw_budget_is_exceeded(writer->budget);
}

void tw_series_spill(struct tw_series_writer *writer, struct tw_series *series);

static inline void tw_series_writer_spilled(struct tw_series_writer *writer)
{
    writer->held_after_spill_bytes = writer->held_bytes;
}

/* Writes what is left and returns the root block, or TW_NO_BLOCK if there was no record. */
tw_block_id tw_series_finish(struct tw_series_writer *writer, struct tw_series *series);

/* Frees a series, finished or not. */
void tw_series_free(struct tw_series_writer *writer, struct tw_series *series);

/* Reading. */

struct tw_record {
    int64_t start_ns, end_ns;
    unsigned tag;
    struct tw_decoder payload; /* Valid until the cursor moves. */
};

/* A zeroed cursor is ready for tw_series_seek(), and can be used again for another. */
struct tw_series_cursor {
    struct tw_store *store;
    uint64_t cache_serial; /* The store's in storage/block_cache.h, or 0. A seek keeps it. */
    int64_t from_ns;
    unsigned min_tier;
    tw_block_id root;
    struct tw_series_frame *frames; /* The blocks from the root down. */
    size_t depth, frame_count;
    struct tw_decoder records; /* Those being read: a leaf's, or the copies with a child. */
    int64_t at_ns;
    bool are_copies;
};

/* Prepares to read, in order, the records from `min_tier` up that end at `from_ns` or later. */
void tw_series_seek(struct tw_series_cursor *cursor, struct tw_store *store, tw_block_id root,
                    int64_t from_ns, unsigned min_tier);
enum tw_step tw_series_next(struct tw_series_cursor *cursor, struct tw_record *record,
                            struct tw_error *err);
void tw_series_cursor_free(struct tw_series_cursor *cursor);
