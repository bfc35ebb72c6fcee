#include "base/vectors.h"
#include "storage/series_format.h"

#define WIDE_MARK (UINT32_C(1) << 31)

enum {
    COPIED_SHARE = 6,
    FIRST_SLOTS = 4,
    CHILD_HEAD_BYTES = 4 * TW_VARINT_MAX_BYTES,
    /* Spilling less than this would cost more, in the level above, than it frees. */
    SMALLEST_LEAF_SPILL_SLOTS = 12,
    SMALLEST_UPPER_SPILL_BYTES = 256,
};

/* An open block above the leaves. */
struct tw_series_level {
    struct tw_buffer children;
    struct tw_series_level *above;
    struct tw_range times;
    size_t copy_count;
};

/* The records of a block that is about to be written, leaf or not. */
struct listing {
    struct tw_records records;
    struct tw_range times;
    unsigned level;
    unsigned floor; /* Records below this tier may be missing. */
};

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

void tw_series_writer_free(struct tw_series_writer *writer)
{
    tw_buffer_free(&writer->block);
    tw_buffer_free(&writer->copies);
}

static void list_leaf(struct listing *listing, const struct tw_series *series)
{
    struct tw_records *records = &listing->records;
    const union tw_series_slot *end = series->slots + series->count;
    int64_t at_ns = series->start_ns;
    size_t count = 0;

    for (const union tw_series_slot *slot = series->slots; slot < end; slot++, count++) {
        uint64_t length = slot->head % (1U << TW_SLOT_LENGTH_BITS);

        records->tags[count] = slot->head >> TW_SLOT_LENGTH_BITS;
        records->values[count] = slot->value;
        records->firsts[count] = slot->first;
        records->seconds[count] = slot->second;
        if (TW_UNLIKELY(slot->head & WIDE_MARK)) {
            records->tags[count] %= TW_RECORD_TAGS;
            length = (++slot)->wide.length;
            records->values[count] = slot->wide.value;
        }
        records->starts[count] = at_ns;
        records->ends[count] = at_ns = tw_advance(at_ns, length);
    }
    records->count = count;
    listing->times = (struct tw_range){ series->start_ns, series->end_ns };
    listing->level = 0;
    listing->floor = 1;
}

static void list_copies(struct listing *listing, const struct tw_series_level *open, unsigned level)
{
    struct tw_decoder in = tw_buffer_decoder(&open->children);

    listing->records.count = 0;
    listing->times = open->times;
    listing->level = level;
    listing->floor = 1;
    for (int64_t at_ns = open->times.start_ns; tw_decoder_left(&in);) {
        struct tw_series_child child;

        tw_series_take_child(&in, &at_ns, &child);
        listing->floor = TW_MAX(listing->floor, child.floor);
        tw_records_decode(&listing->records, true, child.start_ns, &child.copies);
    }
}

/* The lowest tier from `floor` up whose records, with all above, are no more than their share. */
static inline unsigned choose_floor(const uint8_t *tiers, size_t count, unsigned floor)
{
    for (unsigned enough = TW_TIER_COUNT; floor < enough;) {
        uint8_t middle = (uint8_t)((floor + enough) / 2);
        uint16_t kept = 0;

        for (size_t i = 0; i < count; i++)
            kept += tiers[i] >= middle;
        enough = kept <= count / COPIED_SHARE ? middle : enough;
        floor = kept <= count / COPIED_SHARE ? floor : middle + 1U;
    }
    return floor;
}

/* Leaves in the listing only the records that its parent is to have copies of. */
TW_CLONED static void keep_coarsest(struct listing *listing)
{
    struct tw_records *records = &listing->records;
    const size_t count = records->count;
    uint8_t tiers[TW_BLOCK_RECORDS];
    uint16_t chosen[TW_BLOCK_RECORDS];
    size_t kept = 0;

#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++)
        tiers[i] = (uint8_t)tw_tier(records->starts[i], records->ends[i]);
    const unsigned floor = listing->floor = choose_floor(tiers, count, listing->floor);

    /* A loop of its own, since a branch on the tier would be mispredicted all the time. */
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++) {
        chosen[kept] = (uint16_t)i;
        kept += tiers[i] >= floor;
    }
    for (size_t i = 0; i < kept; i++) {
        records->starts[i] = records->starts[chosen[i]];
        records->ends[i] = records->ends[chosen[i]];
        records->values[i] = records->values[chosen[i]];
        records->firsts[i] = records->firsts[chosen[i]];
        records->seconds[i] = records->seconds[chosen[i]];
        records->tags[i] = records->tags[chosen[i]];
    }
    records->count = kept;
}

static void begin_block(struct tw_series_writer *writer, unsigned level, int64_t start_ns)
{
    tw_buffer_clear(&writer->block);
    tw_buffer_add_byte(&writer->block, (uint8_t)level);
    tw_buffer_add_signed(&writer->block, start_ns);
}

static tw_block_id end_block(struct tw_series_writer *writer)
{
    if (writer->err.code || !tw_buffer_check(&writer->block, &writer->err))
        return TW_NO_BLOCK;
    return tw_store_append(writer->store, tw_buffer_str(&writer->block), &writer->err);
}

static tw_block_id write_leaf(struct tw_series_writer *writer, struct listing *listing)
{
    begin_block(writer, 0, listing->times.start_ns);
    tw_records_encode(&listing->records, false, listing->times.start_ns, &writer->block);
    return end_block(writer);
}

static tw_block_id write_upper(struct tw_series_writer *writer, const struct tw_series_level *open,
                               unsigned level)
{
    begin_block(writer, level, open->times.start_ns);
    tw_buffer_add_str(&writer->block, tw_buffer_str(&open->children));
    return end_block(writer);
}

static void flush_upper(struct tw_series_writer *writer, struct tw_series_level *open,
                        unsigned level);

/* Lists a block that has been written in the level above, which is made if there is none. */
static void add_child(struct tw_series_writer *writer, struct tw_series_level **above,
                      tw_block_id block, struct listing *listing)
{
    if (!*above && (*above = tw_alloc(1, sizeof **above, &writer->err))) {
        hold(writer, sizeof **above);
        (*above)->times.start_ns = listing->times.start_ns;
    }
    struct tw_series_level *open = *above;

    if (!open)
        return;
    keep_coarsest(listing);
    if (open->copy_count + listing->records.count > TW_BLOCK_RECORDS ||
        open->children.size > TW_SMALL_BLOCK_BYTES)
        flush_upper(writer, open, listing->level + 1);
    tw_buffer_clear(&writer->copies);
    tw_records_encode(&listing->records, true, listing->times.start_ns, &writer->copies);
    size_t capacity = open->children.capacity;
    uint8_t *to = tw_buffer_room(&open->children, CHILD_HEAD_BYTES + writer->copies.size);

    hold(writer, open->children.capacity - capacity);
    if (!to || writer->copies.failed) {
        tw_fail_memory(&writer->err);
        return;
    }
    to = tw_varint_put(to, block);
    to = tw_varint_put(to, (uint64_t)(listing->times.end_ns - listing->times.start_ns));
    *to++ = (uint8_t)listing->floor;
    to = tw_varint_put(to, writer->copies.size);
    tw_buffer_wrote(&open->children, mempcpy(to, writer->copies.data, writer->copies.size));
    open->copy_count += listing->records.count;
    open->times.end_ns = listing->times.end_ns;
}

static void flush_upper(struct tw_series_writer *writer, struct tw_series_level *open,
                        unsigned level)
{
    struct listing listing;

    if (!open->children.size || writer->err.code)
        return;
    list_copies(&listing, open, level);
    add_child(writer, &open->above, write_upper(writer, open, level), &listing);
    open->times.start_ns = open->times.end_ns;
    open->children.size = open->copy_count = 0;
}

static void flush_leaf(struct tw_series_writer *writer, struct tw_series *series)
{
    struct listing listing;

    if (!series->count || writer->err.code)
        return;
    list_leaf(&listing, series);
    add_child(writer, &series->above, write_leaf(writer, &listing), &listing);
    series->start_ns = series->end_ns;
    series->count = 0;
}

/* Makes two slots free. */
static bool make_room(struct tw_series_writer *writer, struct tw_series *series)
{
    if (series->count + 2 > TW_BLOCK_RECORDS)
        flush_leaf(writer, series);
    if (writer->err.code || series->count + 2 <= series->capacity)
        return !writer->err.code;
    size_t capacity = TW_MAX(2 * (size_t)series->capacity, FIRST_SLOTS);
    union tw_series_slot *slots = realloc(series->slots, capacity * sizeof *slots);

    if (!slots)
        return tw_fail_memory(&writer->err);
    hold(writer, (capacity - series->capacity) * sizeof *slots);
    series->slots = slots;
    series->capacity = (uint16_t)capacity;
    return true;
}

void tw_series_add(struct tw_series_writer *writer, struct tw_series *series, int64_t end_ns,
                   const struct tw_payload *payload)
{
    if (tw_series_try_add(series, end_ns, payload) || !make_room(writer, series) ||
        tw_series_try_add(series, end_ns, payload))
        return;
    series->slots[series->count++] =
        (union tw_series_slot){ { WIDE_MARK | payload->tag << TW_SLOT_LENGTH_BITS, 0,
                                  payload->first, payload->second } };
    series->slots[series->count++] =
        (union tw_series_slot){ .wide = { (uint64_t)(end_ns - series->end_ns), payload->value } };
    series->end_ns = end_ns;
}

static void free_slots(struct tw_series_writer *writer, struct tw_series *series)
{
    release(writer, series->capacity * sizeof *series->slots);
    free(series->slots);
    series->slots = NULL;
    series->count = series->capacity = 0;
}

static void free_children(struct tw_series_writer *writer, struct tw_series_level *open)
{
    release(writer, open->children.capacity);
    tw_buffer_free(&open->children);
}

void tw_series_spill(struct tw_series_writer *writer, struct tw_series *series)
{
    unsigned level = 1;

    if (series->count >= SMALLEST_LEAF_SPILL_SLOTS)
        flush_leaf(writer, series);
    if (!series->count && series->slots)
        free_slots(writer, series);
    for (struct tw_series_level *open = series->above; open; open = open->above, level++) {
        if (open->children.size >= SMALLEST_UPPER_SPILL_BYTES)
            flush_upper(writer, open, level);
        if (!open->children.size)
            free_children(writer, open);
    }
}

tw_block_id tw_series_finish(struct tw_series_writer *writer, struct tw_series *series)
{
    struct tw_series_level *open = series->above;
    unsigned level = 1;

    if (!open) {
        struct listing listing;

        if (!series->count)
            return TW_NO_BLOCK;
        list_leaf(&listing, series);
        return write_leaf(writer, &listing);
    }
    flush_leaf(writer, series);
    for (; open->above; open = open->above)
        flush_upper(writer, open, level++);
    return write_upper(writer, open, level);
}

void tw_series_free(struct tw_series_writer *writer, struct tw_series *series)
{
    if (series->slots)
        free_slots(writer, series);
    while (series->above) {
        struct tw_series_level *open = series->above;

        series->above = open->above;
        free_children(writer, open);
        release(writer, sizeof *open);
        free(open);
    }
}
