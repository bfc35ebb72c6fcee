#include <stdlib.h>

#include "storage/series_format.h"

enum {
    HEADER_BYTES = 1 + TW_VARINT_MAX_BYTES,
    BODY_BYTES = TW_SMALL_BLOCK_BYTES - HEADER_BYTES,
    MAX_RECORDS = BODY_BYTES / 2,
    COPIED_SHARE = 4,
    COPIES_BYTES = BODY_BYTES / COPIED_SHARE,
    CHILD_BYTES = 4 * TW_VARINT_MAX_BYTES + COPIES_BYTES,
    /* Spilling less than this would cost more, in the level above, than it frees. */
    SMALLEST_LEAF_SPILL_BYTES = 96,
    SMALLEST_UPPER_SPILL_BYTES = 256,
};

/* The records of a block that is about to be written, leaf or not. */
struct listing {
    struct listed {
        int64_t start_ns, end_ns;
        const uint8_t *head; /* With the payload after it. */
    } records[MAX_RECORDS];
    uint8_t tiers[MAX_RECORDS];
    size_t count;
    unsigned floor; /* Records below this tier may be missing. */
    struct {
        uint32_t records, bytes; /* Heads and payloads. */
    } in_tier[TW_TIER_COUNT];
};

static inline size_t size_from_head(const uint8_t *head)
{
    return 1 + *head % (1U << TW_PAYLOAD_SIZE_BITS);
}

/* These are the writer's own bytes, so nothing is checked. */
static inline void list_records(struct listing *listing, struct tw_decoder in, bool are_copies,
                                int64_t at_ns)
{
    size_t count = listing->count;

    for (const uint8_t *at = in.at; at < in.end; at += size_from_head(at)) {
        int64_t start_ns =
            are_copies ? tw_advance(at_ns, tw_length_unpack(tw_prefixed_take(&at))) : at_ns;

        at_ns = tw_advance(start_ns, tw_length_unpack(tw_prefixed_take(&at)));
        unsigned tier = tw_tier(start_ns, at_ns);

        listing->records[count] = (struct listed){ start_ns, at_ns, at };
        listing->tiers[count++] = (uint8_t)tier;
        listing->in_tier[tier].records++;
        listing->in_tier[tier].bytes += (uint32_t)size_from_head(at);
    }
    listing->count = count;
}

static void list_block(struct listing *listing, const struct tw_series *series, unsigned level)
{
    struct tw_decoder in = { series->bytes, series->bytes + series->size, false };
    int64_t at_ns = series->start_ns;

    listing->count = 0;
    listing->floor = 1;
    memset(listing->in_tier, 0, sizeof listing->in_tier);
    if (level == 0) {
        list_records(listing, in, false, at_ns);
        return;
    }
    while (tw_decoder_left(&in)) {
        struct tw_series_child child;

        tw_series_take_child(&in, &at_ns, &child);
        listing->floor = TW_MAX(listing->floor, child.floor);
        list_records(listing, child.copies, true, child.start_ns);
    }
}

/* The lowest tier whose records, with all above, fit in a quarter of the block. A copy's gap and
 * duration are counted at their longest for its tier. */
static unsigned choose_floor(const struct listing *listing, const struct tw_series *series)
{
    size_t gap_bytes = tw_tier(0, series->end_ns - series->start_ns) / 7 + 1;
    size_t room = series->size / COPIED_SHARE;
    unsigned floor = TW_TIER_COUNT;

    for (; floor > listing->floor; floor--) {
        unsigned tier = floor - 1;
        size_t bytes = listing->in_tier[tier].records * (gap_bytes + tier / 7 + 1) +
                       listing->in_tier[tier].bytes;

        if (bytes > room)
            break;
        room -= bytes;
    }
    return floor;
}

/* Writes the entry for a block in its parent, and returns its end. */
static uint8_t *put_child(uint8_t *to, tw_block_id block, const struct tw_series *series,
                          unsigned level)
{
    struct listing listing;
    uint16_t chosen[MAX_RECORDS];
    size_t chosen_count = 0;
    uint8_t copies[COPIES_BYTES + TW_PREFIXED_BYTES];
    uint8_t *copies_end = copies;
    int64_t at_ns = series->start_ns;

    list_block(&listing, series, level);
    unsigned floor = choose_floor(&listing, series);

    /* A loop of its own, since a branch on the tier would be mispredicted all the time. */
    for (size_t i = 0; i < listing.count; i++) {
        chosen[chosen_count] = (uint16_t)i;
        chosen_count += listing.tiers[i] >= floor;
    }
    for (size_t i = 0; i < chosen_count; i++) {
        const struct listed *record = &listing.records[chosen[i]];

        copies_end = tw_prefixed_put(copies_end, tw_length_pack(record->start_ns - at_ns));
        copies_end = tw_prefixed_put(copies_end, tw_length_pack(record->end_ns - record->start_ns));
        copies_end = mempcpy(copies_end, record->head, size_from_head(record->head));
        at_ns = record->end_ns;
    }
    to = tw_varint_put(to, block);
    to = tw_varint_put(to, (uint64_t)(series->end_ns - series->start_ns));
    *to++ = (uint8_t)floor;
    to = tw_varint_put(to, (uint64_t)(copies_end - copies));
    return mempcpy(to, copies, (size_t)(copies_end - copies));
}

static void hold(struct tw_series_writer *writer, size_t bytes)
{
    writer->held_bytes += bytes;
    tw_budget_charge(writer->budget, bytes);
}

static void release(struct tw_series_writer *writer, size_t bytes)
{
    writer->held_bytes -= bytes;
    tw_budget_refund(writer->budget, bytes);
}

static void free_bytes(struct tw_series_writer *writer, struct tw_series *series)
{
    release(writer, series->capacity);
    free(series->bytes);
    series->bytes = NULL;
    series->size = series->capacity = 0;
}

/* Makes `more` bytes free, which must fit in the block. */
static bool grow(struct tw_series_writer *writer, struct tw_series *series, size_t more)
{
    if (series->bytes && series->size + more <= series->capacity)
        return true;
    size_t capacity =
        TW_MIN(TW_MAX(series->size + more + 15, 2 * (size_t)series->capacity), BODY_BYTES);
    uint8_t *bytes = realloc(series->bytes, capacity + TW_PREFIXED_BYTES);

    if (!bytes)
        return tw_fail_memory(&writer->err);
    hold(writer, capacity - series->capacity);
    series->bytes = bytes;
    series->capacity = (uint16_t)capacity;
    return true;
}

static tw_block_id write_block(struct tw_series_writer *writer, const struct tw_series *series,
                               unsigned level)
{
    uint8_t block[TW_SMALL_BLOCK_BYTES];
    uint8_t *end =
        mempcpy(tw_varint_put(block + 1, tw_zigzag(series->start_ns)), series->bytes, series->size);

    block[0] = (uint8_t)level;
    return tw_store_append(writer->store, tw_str_between((char *)block, (char *)end), &writer->err);
}

/* Writes the open block, and lists it in the level above. */
static void flush(struct tw_series_writer *writer, struct tw_series *series, unsigned level)
{
    uint8_t child[CHILD_BYTES];

    if (!series->size || writer->err.code)
        return;
    if (!series->above) {
        series->above = tw_alloc(1, sizeof *series->above, &writer->err);
        if (!series->above)
            return;
        hold(writer, sizeof *series->above);
        series->above->start_ns = series->above->end_ns = series->start_ns;
    }
    size_t size =
        (size_t)(put_child(child, write_block(writer, series, level), series, level) - child);

    struct tw_series *above = series->above;

    if (above->size + size > BODY_BYTES)
        flush(writer, above, level + 1);
    if (!writer->err.code && grow(writer, above, size)) {
        memcpy(above->bytes + above->size, child, size);
        above->size += (uint16_t)size;
        above->end_ns = series->end_ns;
    }
    series->start_ns = series->end_ns;
    series->size = 0;
}

bool tw_series_make_room(struct tw_series_writer *writer, struct tw_series *series)
{
    if (series->size + TW_RECORD_ROOM_BYTES > BODY_BYTES)
        flush(writer, series, 0);
    return !writer->err.code && grow(writer, series, TW_RECORD_ROOM_BYTES);
}

void tw_series_spill(struct tw_series_writer *writer, struct tw_series *series)
{
    for (unsigned level = 0; series; series = series->above, level++) {
        if (series->size >= (level ? SMALLEST_UPPER_SPILL_BYTES : SMALLEST_LEAF_SPILL_BYTES))
            flush(writer, series, level);
        if (!series->size)
            free_bytes(writer, series);
    }
}

tw_block_id tw_series_finish(struct tw_series_writer *writer, struct tw_series *series)
{
    unsigned level = 0;

    for (; series->above; series = series->above)
        flush(writer, series, level++);
    return series->size && !writer->err.code ? write_block(writer, series, level) : TW_NO_BLOCK;
}

void tw_series_free(struct tw_series_writer *writer, struct tw_series *series)
{
    free_bytes(writer, series);
    while (series->above) {
        struct tw_series *above = series->above;

        series->above = above->above;
        free_bytes(writer, above);
        release(writer, sizeof *above);
        free(above);
    }
}
