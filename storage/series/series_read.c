#include "base/vectors.h"
#include "storage/series/series_format.h"
#include "storage/store/block_cache.h"

struct tw_series_frame {
    struct tw_buffer block;
    struct tw_decoder children; /* Those not visited yet. */
    int64_t at_ns;
};

void tw_series_seek(struct tw_series_cursor *cursor, struct tw_store *store, tw_block_id root,
                    struct tw_series_filter filter)
{
    cursor->store = store;
    cursor->root = root;
    cursor->filter = filter;
    cursor->depth = cursor->at = cursor->records.count = 0;
}

bool tw_series_seek_nearby(struct tw_series_cursor *cursor, int64_t from_ns)
{
    const struct tw_record *records = cursor->records.items;
    size_t high = cursor->records.count;

    if (!high || from_ns <= records[0].start_ns || from_ns > records[high - 1].end_ns)
        return false;
    for (cursor->at = 0; cursor->at < high;) {
        size_t middle = cursor->at + (high - cursor->at) / 2;

        if (records[middle].end_ns < from_ns)
            cursor->at = middle + 1;
        else
            high = middle;
    }
    return true;
}

void tw_series_cursor_free(struct tw_series_cursor *cursor)
{
    for (size_t i = 0; i < cursor->frame_count; i++)
        tw_buffer_free(&cursor->frames[i].block);
    free(cursor->frames);
    free(cursor->records.items);
    *cursor = (struct tw_series_cursor){ 0 };
}

/* False if memory ran out. */
TW_CLONED static bool keep_wanted(struct tw_series_cursor *cursor, const struct tw_records *records)
{
    const struct tw_series_filter filter = cursor->filter;
    const uint64_t finer_bits = filter.min_tier ? (UINT64_C(1) << (filter.min_tier - 1)) - 1 : 0;
    uint8_t is_wanted[TW_BLOCK_RECORDS];
    uint16_t chosen[TW_BLOCK_RECORDS];
    size_t count = 0;

    for (size_t i = 0; i < records->count; i++)
        is_wanted[i] = (records->ends[i] >= filter.from_ns) & (records->tags[i] >= filter.min_tag) &
                       (!filter.min_tier |
                        (((uint64_t)(records->starts[i] ^ records->ends[i]) & ~finer_bits) != 0));
#pragma GCC unroll 4
    for (size_t i = 0; i < records->count; i++) {
        chosen[count] = (uint16_t)i;
        count += is_wanted[i];
    }
    if (!tw_array_reserve(&cursor->records, count))
        return false;
    struct tw_record *to = cursor->records.items;

    for (const uint16_t *at = chosen; at < chosen + count; at++)
        *to++ =
            (struct tw_record){ records->starts[*at],
                                records->ends[*at],
                                { records->values[*at], records->firsts[*at], records->seconds[*at],
                                  records->tags[*at] % TW_RECORD_TAGS } };
    cursor->records.count = count;
    return true;
}

static bool take_records(struct tw_series_cursor *cursor, struct tw_decoder in, bool are_copies,
                         int64_t start_ns, struct tw_error *err)
{
    struct tw_records records;

    records.count = 0;
    tw_records_decode(&records, are_copies, start_ns, &in);
    return tw_store_check_decoded(cursor->store, &in, err) &&
           (keep_wanted(cursor, &records) || tw_fail_memory(err));
}

static bool descend(struct tw_series_cursor *cursor, tw_block_id id, struct tw_error *err)
{
    if (cursor->depth == cursor->frame_count) {
        struct tw_series_frame *frames =
            reallocarray(cursor->frames, cursor->depth + 1, sizeof *frames);

        if (!frames)
            return tw_fail_memory(err);
        cursor->frames = frames;
        frames[cursor->frame_count++] = (struct tw_series_frame){ 0 };
    }
    struct tw_series_frame *frame = &cursor->frames[cursor->depth];
    struct tw_cached_store source = { cursor->store, cursor->cache_serial };

    if (!tw_cached_read(source, id, &frame->block, err))
        return false;
    struct tw_decoder in = tw_buffer_decoder(&frame->block);
    bool is_leaf = tw_decode_byte(&in) == 0;
    int64_t start_ns = tw_decode_signed(&in);

    if (is_leaf)
        return take_records(cursor, in, false, start_ns, err);
    frame->children = in;
    frame->at_ns = start_ns;
    if (++cursor->depth > TW_SERIES_MAX_LEVELS)
        tw_decoder_fail(&in);
    return tw_store_check_decoded(cursor->store, &in, err);
}

/* Moves on by one child of the lowest open block. `records` may still be empty afterwards. */
static enum tw_step advance(struct tw_series_cursor *cursor, struct tw_error *err)
{
    tw_block_id next = cursor->root;

    cursor->root = TW_NO_BLOCK;
    while (!next) {
        if (!cursor->depth)
            return TW_STEP_END;
        struct tw_series_frame *frame = &cursor->frames[cursor->depth - 1];
        struct tw_series_child child;

        if (!tw_decoder_left(&frame->children)) {
            cursor->depth--;
            continue;
        }
        tw_series_take_child(&frame->children, &frame->at_ns, &child);
        if (!tw_store_check_decoded(cursor->store, &frame->children, err))
            return TW_STEP_FAILED;
        if (child.end_ns < cursor->filter.from_ns)
            continue;
        if (child.floor <= cursor->filter.min_tier)
            return take_records(cursor, child.copies, true, child.start_ns, err) ? TW_STEP_ITEM
                                                                                 : TW_STEP_FAILED;
        next = child.block;
    }
    return descend(cursor, next, err) ? TW_STEP_ITEM : TW_STEP_FAILED;
}

enum tw_step tw_series_refill(struct tw_series_cursor *cursor, struct tw_error *err)
{
    enum tw_step step = TW_STEP_ITEM;

    cursor->at = cursor->records.count = 0;
    while (step == TW_STEP_ITEM && !cursor->records.count)
        step = advance(cursor, err);
    return step;
}
