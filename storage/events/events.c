#include "storage/events/events.h"

static void widen(struct tw_range *span, bool *has_times, struct tw_range more)
{
    span->start_ns = *has_times ? TW_MIN(span->start_ns, more.start_ns) : more.start_ns;
    span->end_ns = *has_times ? TW_MAX(span->end_ns, more.end_ns) : more.end_ns;
    *has_times = true;
}

static void describe(const struct tw_codec *codec, const struct tw_batch *batch,
                     struct tw_packed_events *packed)
{
    const struct tw_event *events = batch->events.items;
    size_t count = batch->events.count;
    struct tw_batch_extent extent = tw_codec_extent(codec, batch);

    packed->block = (struct tw_event_block){ .times = { events[0].ts_ns, events[count - 1].ts_ns },
                                             .ranked = (uint32_t)(count - extent.derived_count) };
    packed->span = extent.span;
    packed->has_times = extent.span.start_ns <= extent.span.end_ns;
}

bool tw_events_pack(struct tw_codec *codec, const struct tw_batch *batch, bool compress,
                    struct tw_packed_events *packed, struct tw_error *err)
{
    if (!tw_codec_encode(codec, batch, compress, &packed->bytes, err))
        return false;
    describe(codec, batch, packed);
    return true;
}

bool tw_events_repack(struct tw_codec *codec, struct tw_str block, struct tw_batch *batch,
                      struct tw_packed_events *packed, struct tw_error *err)
{
    if (!tw_codec_decode(codec, block, batch, err) ||
        !tw_codec_compress(codec, block, &packed->bytes, err))
        return false;
    describe(codec, batch, packed);
    return true;
}

bool tw_events_append(struct tw_store *store, struct tw_event_index *index,
                      const struct tw_packed_events *packed, struct tw_error *err)
{
    struct tw_event_block block = packed->block;

    block.id = tw_store_append(store, tw_buffer_str(&packed->bytes), err);
    block.first_rank = index->count;
    index->count += block.ranked;
    if (packed->has_times)
        widen(&index->span, &index->has_times, packed->span);
    return block.id && (tw_array_push(&index->blocks, block) || tw_fail_memory(err));
}

bool tw_event_index_save(const struct tw_event_index *index, struct tw_store *store,
                         struct tw_error *err)
{
    struct tw_buffer out = { 0 };

    tw_buffer_add_varint(&out, index->has_times);
    tw_buffer_add_signed(&out, index->span.start_ns);
    tw_buffer_add_signed(&out, index->span.end_ns);
    tw_buffer_add_varint(&out, index->blocks.count);
    for (size_t i = 0; i < index->blocks.count; i++) {
        const struct tw_event_block *block = &index->blocks.items[i];

        tw_buffer_add_varint(&out, block->id);
        tw_buffer_add_signed(&out, block->times.start_ns);
        tw_buffer_add_signed(&out, block->times.end_ns);
        tw_buffer_add_varint(&out, block->ranked);
    }
    tw_notes_encode(&index->notes, &out);
    bool ok = tw_notes_check(&index->notes, err) && tw_store_put(store, "events", &out, err);

    tw_buffer_free(&out);
    return ok;
}

static bool decode_index(struct tw_event_index *index, struct tw_decoder *in)
{
    index->has_times = tw_decode_varint(in);
    index->span.start_ns = tw_decode_signed(in);
    index->span.end_ns = tw_decode_signed(in);
    for (uint32_t left = tw_decode_count(in); left > 0; left--) {
        struct tw_event_block block = { .id = tw_decode_below(in, UINT32_MAX),
                                        .first_rank = index->count };

        block.times.start_ns = tw_decode_signed(in);
        block.times.end_ns = tw_decode_signed(in);
        block.ranked = tw_decode_below(in, UINT32_MAX);
        index->count += block.ranked;
        if (!tw_array_push(&index->blocks, block))
            return false;
    }
    tw_notes_decode(&index->notes, in);
    return !index->notes.failed;
}

bool tw_event_index_load(struct tw_event_index *index, struct tw_store *store, struct tw_error *err)
{
    struct tw_buffer bytes = { 0 };
    bool ok = tw_store_get(store, "events", &bytes, err);
    struct tw_decoder in = tw_buffer_decoder(&bytes);

    ok = ok && (decode_index(index, &in) || tw_fail_memory(err)) &&
         tw_store_check_decoded(store, &in, err);
    tw_buffer_free(&bytes);
    return ok;
}

void tw_event_index_free(struct tw_event_index *index)
{
    free(index->blocks.items);
    tw_notes_free(&index->notes);
    *index = (struct tw_event_index){ 0 };
}

void tw_event_cursor_free(struct tw_event_cursor *cursor)
{
    tw_batch_free(&cursor->batch);
    tw_codec_destroy(cursor->codec);
    tw_buffer_free(&cursor->bytes);
}

bool tw_events_seek_block(struct tw_event_cursor *cursor, size_t number, struct tw_error *err)
{
    cursor->at = 0;
    if (number == cursor->index->blocks.count) {
        cursor->next_block = number;
        cursor->batch.events.count = 0;
        cursor->rank = cursor->index->count;
        return true;
    }
    const struct tw_event_block *block = &cursor->index->blocks.items[number];

    cursor->rank = block->first_rank;
    if (cursor->next_block == number + 1 && cursor->batch.events.count)
        return true;
    cursor->next_block = number + 1;
    if (!cursor->codec)
        cursor->codec = tw_codec_create(err);
    if (cursor->codec && tw_store_read(cursor->store, block->id, &cursor->bytes, err) &&
        tw_codec_decode(cursor->codec, tw_buffer_str(&cursor->bytes), &cursor->batch, err))
        return true;
    cursor->batch.events.count = 0;
    return false;
}

static const struct tw_event *pass_event(struct tw_event_cursor *cursor)
{
    const struct tw_event *event = &cursor->batch.events.items[cursor->at++];

    cursor->rank += !(event->flags & TW_EVENT_DERIVED);
    return event;
}

/* The first block that ends at or after `ts_ns`, and whose ranks end at or after `rank_end`. */
static size_t find_block(const struct tw_event_index *index, int64_t ts_ns, uint64_t rank_end)
{
    size_t low = 0;

    for (size_t high = index->blocks.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        const struct tw_event_block *block = &index->blocks.items[middle];

        if (block->times.end_ns < ts_ns || block->first_rank + block->ranked < rank_end)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

size_t tw_event_index_block_at(const struct tw_event_index *index, int64_t ts_ns)
{
    return find_block(index, ts_ns, 0);
}

/* Skips `count` events at once if the block has no derived events. Otherwise it does nothing, and
 * the caller steps through them to count the ranks. */
static void skip_if_all_ranked(struct tw_event_cursor *cursor, size_t count)
{
    size_t size = cursor->batch.events.count;

    if (size && cursor->index->blocks.items[cursor->next_block - 1].ranked == size) {
        cursor->at += count;
        cursor->rank += count;
    }
}

bool tw_events_seek_time(struct tw_event_cursor *cursor, int64_t ts_ns, struct tw_error *err)
{
    size_t low = 0;

    if (!tw_events_seek_block(cursor, tw_event_index_block_at(cursor->index, ts_ns), err))
        return false;
    for (size_t high = cursor->batch.events.count; low < high;) {
        size_t middle = low + (high - low) / 2;

        if (cursor->batch.events.items[middle].ts_ns < ts_ns)
            low = middle + 1;
        else
            high = middle;
    }
    skip_if_all_ranked(cursor, low);
    while (cursor->at < low)
        pass_event(cursor);
    return true;
}

bool tw_events_seek_rank(struct tw_event_cursor *cursor, uint64_t rank, struct tw_error *err)
{
    if (!tw_events_seek_block(
            cursor, find_block(cursor->index, INT64_MIN, TW_MIN(rank, cursor->index->count) + 1),
            err))
        return false;
    skip_if_all_ranked(cursor, rank - cursor->rank);
    while (cursor->at < cursor->batch.events.count &&
           (cursor->rank < rank || cursor->batch.events.items[cursor->at].flags & TW_EVENT_DERIVED))
        pass_event(cursor);
    return true;
}

enum tw_step tw_events_next(struct tw_event_cursor *cursor, const struct tw_event **event,
                            struct tw_error *err)
{
    while (cursor->at == cursor->batch.events.count) {
        if (cursor->next_block == cursor->index->blocks.count)
            return TW_STEP_END;
        if (!tw_events_seek_block(cursor, cursor->next_block, err))
            return TW_STEP_FAILED;
    }
    *event = pass_event(cursor);
    return TW_STEP_ITEM;
}

bool tw_events_find(struct tw_event_cursor *cursor, int64_t ts_ns, uint32_t ordinal,
                    const struct tw_event **event, struct tw_error *err)
{
    enum tw_step step = tw_events_seek_time(cursor, ts_ns, err) ? TW_STEP_ITEM : TW_STEP_FAILED;

    for (uint64_t seen = 0; step == TW_STEP_ITEM && seen <= ordinal; seen++)
        step = tw_events_next(cursor, event, err);
    if (step != TW_STEP_ITEM || (*event)->ts_ns != ts_ns)
        *event = NULL;
    return step != TW_STEP_FAILED;
}
