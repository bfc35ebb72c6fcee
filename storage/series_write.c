#include <stdlib.h>

#include "storage/series_format.h"

enum {
    HEADER_BYTES = 1 + TW_VARINT_MAX_BYTES,
    BODY_BYTES = TW_SMALL_BLOCK_BYTES - HEADER_BYTES,
    RECORD_BYTES = TW_VARINT_MAX_BYTES + 1 + TW_PAYLOAD_BYTES,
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
        uint8_t size, tier;
    } records[MAX_RECORDS];
    size_t count;
    unsigned floor; /* Records below this tier may be missing. */
};

static void list_records(struct listing *listing, struct tw_decoder in, bool are_copies,
                         int64_t at_ns)
{
    while (tw_decoder_left(&in)) {
        struct tw_record record;

        tw_series_take_record(&in, are_copies, &at_ns, &record);
        listing->records[listing->count++] =
            (struct listed){ record.start_ns, record.end_ns, record.payload.at - 1,
                             1 + tw_decoder_left(&record.payload),
                             tw_tier(record.start_ns, record.end_ns) };
    }
}

static void list_block(struct listing *listing, const struct tw_series *series, unsigned level)
{
    struct tw_decoder in = { series->bytes, series->bytes + series->size, false };
    int64_t at_ns = series->start_ns;

    listing->count = 0;
    listing->floor = 1;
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
    size_t bytes_in_tier[TW_TIER_COUNT] = { 0 };
    size_t room = series->size / COPIED_SHARE;
    unsigned floor = TW_TIER_COUNT;

    for (size_t i = 0; i < listing->count; i++) {
        const struct listed *record = &listing->records[i];

        bytes_in_tier[record->tier] += gap_bytes + record->tier / 7 + 1 + record->size;
    }
    while (floor > listing->floor && bytes_in_tier[floor - 1] <= room)
        room -= bytes_in_tier[--floor];
    return floor;
}

/* Writes the entry for a block in its parent, and returns its end. */
static uint8_t *put_child(uint8_t *to, tw_block_id block, const struct tw_series *series,
                          unsigned level)
{
    struct listing listing;
    uint8_t copies[COPIES_BYTES];
    uint8_t *copies_end = copies;
    int64_t at_ns = series->start_ns;

    list_block(&listing, series, level);
    unsigned floor = choose_floor(&listing, series);

    for (size_t i = 0; i < listing.count; i++) {
        const struct listed *record = &listing.records[i];

        if (record->tier < floor)
            continue;
        copies_end = tw_varint_put(copies_end, (uint64_t)(record->start_ns - at_ns));
        copies_end = tw_varint_put(copies_end, (uint64_t)(record->end_ns - record->start_ns));
        copies_end = mempcpy(copies_end, record->head, record->size);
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

/* The entry must fit in the block. */
static void add_entry(struct tw_series_writer *writer, struct tw_series *series,
                      const uint8_t *entry, size_t size, int64_t end_ns)
{
    if (series->size + size > series->capacity || !series->bytes) {
        size_t capacity =
            TW_MIN(TW_MAX(series->size + size + 16, 2 * (size_t)series->capacity), BODY_BYTES);
        uint8_t *bytes = realloc(series->bytes, capacity);

        if (!bytes) {
            tw_fail_memory(&writer->err);
            return;
        }
        hold(writer, capacity - series->capacity);
        series->bytes = bytes;
        series->capacity = (uint16_t)capacity;
    }
    memcpy(series->bytes + series->size, entry, size);
    series->size += (uint16_t)size;
    series->end_ns = end_ns;
}

static tw_block_id write_block(struct tw_series_writer *writer, const struct tw_series *series,
                               unsigned level)
{
    uint8_t block[TW_SMALL_BLOCK_BYTES] = { (uint8_t)level };
    uint8_t *end =
        mempcpy(tw_varint_put(block + 1, tw_zigzag(series->start_ns)), series->bytes, series->size);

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

    if (series->above->size + size > BODY_BYTES)
        flush(writer, series->above, level + 1);
    if (!writer->err.code)
        add_entry(writer, series->above, child, size, series->end_ns);
    series->start_ns = series->end_ns;
    series->size = 0;
}

static inline uint8_t *put_record(uint8_t *to, int64_t duration_ns,
                                  const struct tw_payload *payload)
{
    to = tw_varint_put(to, (uint64_t)duration_ns);
    *to++ = (uint8_t)(payload->tag << TW_PAYLOAD_SIZE_BITS | payload->size);
    memcpy(to, payload->bytes, TW_PAYLOAD_BYTES); /* A fixed size is faster than the exact one. */
    return to + payload->size;
}

void tw_series_append(struct tw_series_writer *writer, struct tw_series *series, int64_t end_ns,
                      const struct tw_payload *payload)
{
    int64_t duration_ns = end_ns - series->end_ns;

    if (series->capacity - series->size >= RECORD_BYTES) {
        series->size = (uint16_t)(put_record(series->bytes + series->size, duration_ns, payload) -
                                  series->bytes);
        series->end_ns = end_ns;
        return;
    }
    uint8_t record[RECORD_BYTES];
    size_t size = (size_t)(put_record(record, duration_ns, payload) - record);

    if (series->size + size > BODY_BYTES)
        flush(writer, series, 0);
    if (!writer->err.code)
        add_entry(writer, series, record, size, end_ns);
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
