#include "storage/series/series_blocks.h"

#include "base/assert.h"
#include "base/vectors.h"
#include "storage/series/series_format.h"

enum { COPIED_SHARE = 6, CHILD_HEAD_BYTES = 4 * TW_VARINT_MAX_BYTES };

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
        if (TW_UNLIKELY(slot->head & TW_WIDE_SLOT_MARK)) {
            records->tags[count] %= TW_RECORD_TAGS;
            length = (++slot)->wide.length;
            records->values[count] = slot->wide.value;
        }
        records->starts[count] = at_ns;
        records->ends[count] = at_ns = tw_advance(at_ns, length);
    }
    TW_ASSERT(count <= TW_BLOCK_RECORDS && at_ns == series->end_ns);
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

/* The lowest tier, from `floor` up, that leaves at most 1 in COPIED_SHARE records at or above it.
 */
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
    TW_ASSERT(kept <= count / COPIED_SHARE);
    records->count = kept;
}

static void begin_block(struct tw_series_writer *writer, unsigned level, int64_t start_ns)
{
    TW_ASSERT(level < TW_SERIES_MAX_LEVELS);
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

static tw_block_id write_upper(struct tw_series_writer *writer, const struct tw_series_level *open,
                               unsigned level)
{
    begin_block(writer, level, open->times.start_ns);
    tw_buffer_add_str(&writer->block, tw_buffer_str(&open->children));
    return end_block(writer);
}

static void flush_upper(struct tw_series_writer *writer, struct tw_series_level *open,
                        unsigned level);

bool tw_series_make_level(struct tw_series_writer *writer, struct tw_series_level **level,
                          int64_t start_ns)
{
    if (!*level && (*level = tw_alloc(1, sizeof **level, &writer->err)))
        (*level)->times.start_ns = start_ns;
    return *level;
}

/* Lists a block that has been written in the level above. */
static void add_child(struct tw_series_writer *writer, struct tw_series_level *open,
                      tw_block_id block, struct listing *listing)
{
    keep_coarsest(listing);
    if (open->copy_count + listing->records.count > TW_BLOCK_RECORDS ||
        open->children.size > TW_SMALL_BLOCK_BYTES ||
        (open->children.size > open->children.capacity * 3 / 4 &&
         tw_budget_cramps(writer->budget, open->children.size)))
        flush_upper(writer, open, listing->level + 1);
    tw_buffer_clear(&writer->copies);
    tw_records_encode(&listing->records, true, listing->times.start_ns, &writer->copies);
    size_t capacity = open->children.capacity;
    uint8_t *to = tw_buffer_room(&open->children, CHILD_HEAD_BYTES + writer->copies.size);

    tw_budget_resize(writer->budget, capacity, open->children.capacity);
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
    TW_ASSERT(open->copy_count <= TW_BLOCK_RECORDS || writer->err.code);
    open->times.end_ns = listing->times.end_ns;
}

static void flush_upper(struct tw_series_writer *writer, struct tw_series_level *open,
                        unsigned level)
{
    struct listing listing;

    if (!open->children.size || writer->err.code ||
        !tw_series_make_level(writer, &open->above, open->times.start_ns))
        return;
    list_copies(&listing, open, level);
    add_child(writer, open->above, write_upper(writer, open, level), &listing);
    open->times.start_ns = open->times.end_ns;
    open->children.size = open->copy_count = 0;
}

tw_block_id tw_series_write_leaf(struct tw_series_writer *writer, const struct tw_series *series)
{
    struct listing listing;

    list_leaf(&listing, series);
    begin_block(writer, 0, series->start_ns);
    tw_records_encode(&listing.records, false, series->start_ns, &writer->block);
    tw_block_id block = end_block(writer);

    if (block && series->above)
        add_child(writer, series->above, block, &listing);
    return block;
}

static void free_children(struct tw_series_writer *writer, struct tw_series_level *open)
{
    tw_budget_resize(writer->budget, open->children.capacity, 0);
    tw_buffer_free(&open->children);
}

void tw_series_spill_levels(struct tw_series_writer *writer, struct tw_series_level *open)
{
    for (unsigned level = 1; open; open = open->above, level++) {
        if (open->children.size >= TW_UNCHARGED_BYTES)
            flush_upper(writer, open, level);
        if (!open->children.size && open->children.capacity)
            free_children(writer, open);
    }
}

tw_block_id tw_series_finish_levels(struct tw_series_writer *writer, struct tw_series_level *open)
{
    unsigned level = 1;

    for (; open->above; open = open->above)
        flush_upper(writer, open, level++);
    return write_upper(writer, open, level);
}

void tw_series_free_levels(struct tw_series_writer *writer, struct tw_series_level *open)
{
    for (struct tw_series_level *above; open; open = above) {
        above = open->above;
        free_children(writer, open);
        free(open);
    }
}
