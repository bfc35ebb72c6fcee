#include <stdlib.h>

#include "storage/block_cache.h"
#include "storage/series_format.h"

struct tw_series_frame {
    struct tw_buffer block;
    struct tw_decoder children; /* Those not visited yet. */
    int64_t at_ns;
};

void tw_series_seek(struct tw_series_cursor *cursor, struct tw_store *store, tw_block_id root,
                    int64_t from_ns, unsigned min_tier)
{
    cursor->store = store;
    cursor->root = root;
    cursor->from_ns = from_ns;
    cursor->min_tier = min_tier;
    cursor->depth = 0;
    cursor->records = (struct tw_decoder){ 0 };
}

void tw_series_cursor_free(struct tw_series_cursor *cursor)
{
    for (size_t i = 0; i < cursor->frame_count; i++)
        tw_buffer_free(&cursor->frames[i].block);
    free(cursor->frames);
    *cursor = (struct tw_series_cursor){ 0 };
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

    if (is_leaf) {
        cursor->records = in;
        cursor->at_ns = start_ns;
        cursor->are_copies = false;
    } else {
        frame->children = in;
        frame->at_ns = start_ns;
        if (++cursor->depth > TW_SERIES_MAX_LEVELS)
            tw_decoder_fail(&in);
    }
    return tw_store_check_decoded(cursor->store, &in, err);
}

/* Moves on by one child of the lowest open block. `records` may still be empty afterwards. */
static enum tw_step advance(struct tw_series_cursor *cursor, struct tw_error *err)
{
    tw_block_id next = cursor->root;

    if (!tw_store_check_decoded(cursor->store, &cursor->records, err))
        return TW_STEP_FAILED;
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
        if (child.end_ns < cursor->from_ns)
            continue;
        if (child.floor <= cursor->min_tier) {
            cursor->records = child.copies;
            cursor->at_ns = child.start_ns;
            cursor->are_copies = true;
            return TW_STEP_ITEM;
        }
        next = child.block;
    }
    return descend(cursor, next, err) ? TW_STEP_ITEM : TW_STEP_FAILED;
}

enum tw_step tw_series_next(struct tw_series_cursor *cursor, struct tw_record *record,
                            struct tw_error *err)
{
    enum tw_step step = TW_STEP_ITEM;

    for (; step == TW_STEP_ITEM; step = advance(cursor, err)) {
        while (cursor->records.at != cursor->records.end) {
            tw_series_take_record(&cursor->records, cursor->are_copies, &cursor->at_ns, record);
            if (record->end_ns >= cursor->from_ns && !cursor->records.failed &&
                tw_tier(record->start_ns, record->end_ns) >= cursor->min_tier)
                return TW_STEP_ITEM;
        }
    }
    return step;
}
