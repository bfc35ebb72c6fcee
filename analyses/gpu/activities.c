#include "analyses/gpu/activities.h"

void tw_activities_free(struct tw_activities *activities)
{
    free(activities->blocks.items);
    tw_buffer_free(&activities->unwritten);
}

static bool write_block(struct tw_activities *activities, struct tw_error *err)
{
    struct tw_activity_block *block = tw_array_last(&activities->blocks);

    if (!tw_buffer_check(&activities->unwritten, err))
        return false;
    block->id = tw_store_append(activities->store, tw_buffer_str(&activities->unwritten), err);
    tw_buffer_clear(&activities->unwritten);
    return block->id;
}

bool tw_activities_add(struct tw_activities *activities, const struct tw_activity *activity,
                       struct tw_error *err)
{
    struct tw_buffer *out = &activities->unwritten;

    if (activities->count == UINT32_MAX)
        return tw_fail(err, TW_ERR_LIMIT, "the trace has more than 2^32 GPU activities");
    if (activities->count % TW_BLOCK_ACTIVITIES == 0) {
        int64_t end_ns =
            activities->count ? tw_array_last(&activities->blocks)->last_end_ns : TW_TIME_MIN;

        if (!tw_array_push(&activities->blocks,
                           (struct tw_activity_block){ .last_end_ns = end_ns }))
            return tw_fail_memory(err);
    }
    struct tw_activity_block *block = tw_array_last(&activities->blocks);

    tw_buffer_add_signed(out, activity->start_ns - block->last_start_ns);
    tw_buffer_add_signed(out, activity->end_ns - activity->start_ns);
    tw_buffer_add_signed(out, activity->launch_ns - activity->start_ns);
    tw_buffer_add_signed(out, activity->trigger_ns - activity->start_ns);
    tw_buffer_add_signed(out, activity->correlation);
    tw_buffer_add_varint(out, activity->launcher);
    tw_buffer_add_varint(out, activity->kind);
    tw_buffer_add_varint(out, activity->trigger);
    if (activity->trigger > TW_TRIGGER_LAUNCH)
        tw_buffer_add_varint(out, activities->count - 1 - activity->awaited);
    tw_buffer_add_varint(out, activity->stream);
    tw_buffer_add_varint(out, activity->collective);
    tw_buffer_add_varint(out, activity->name);
    tw_buffer_add_varint(out, activity->operator_name);
    block->last_start_ns = activity->start_ns;
    block->last_end_ns = TW_MAX(block->last_end_ns, activity->end_ns);
    return ++activities->count % TW_BLOCK_ACTIVITIES || write_block(activities, err);
}

bool tw_activities_finish(struct tw_activities *activities, struct tw_buffer *out,
                          struct tw_error *err)
{
    if (activities->count % TW_BLOCK_ACTIVITIES && !write_block(activities, err))
        return false;
    tw_buffer_add_varint(out, activities->count);
    for (size_t i = 0; i < activities->blocks.count; i++) {
        const struct tw_activity_block *block = &activities->blocks.items[i];

        tw_buffer_add_varint(out, block->id);
        tw_buffer_add_signed(out, block->last_start_ns);
        tw_buffer_add_signed(out, block->last_end_ns - block->last_start_ns);
    }
    return true;
}

static int64_t decode_time(struct tw_decoder *in, int64_t from_ns)
{
    return tw_time_clamp(tw_advance(from_ns, (uint64_t)tw_decode_signed(in)));
}

bool tw_activities_decode(struct tw_activities *activities, struct tw_decoder *in)
{
    activities->count = tw_decode_below(in, tw_decoder_left(in) * TW_BLOCK_ACTIVITIES);
    if (!tw_array_extend(&activities->blocks,
                         ((size_t)activities->count + TW_BLOCK_ACTIVITIES - 1) /
                             TW_BLOCK_ACTIVITIES))
        return false;
    for (size_t i = 0; i < activities->blocks.count; i++) {
        struct tw_activity_block *block = &activities->blocks.items[i];

        block->id = tw_decode_below(in, UINT32_MAX);
        block->last_start_ns = decode_time(in, 0);
        block->last_end_ns = decode_time(in, block->last_start_ns);
    }
    return true;
}

uint32_t tw_activities_first(const struct tw_activities *activities, int64_t start_ns,
                             int64_t end_ns)
{
    size_t low = 0;

    for (size_t high = activities->blocks.count; low < high;) {
        size_t middle = (low + high) / 2;
        const struct tw_activity_block *block = &activities->blocks.items[middle];

        if (block->last_start_ns < start_ns || block->last_end_ns < end_ns)
            low = middle + 1;
        else
            high = middle;
    }
    return (uint32_t)TW_MIN(low * TW_BLOCK_ACTIVITIES, activities->count);
}

static void decode_activity(const struct tw_activities *activities, struct tw_decoder *in,
                            uint32_t number, int64_t previous_ns, struct tw_activity *activity)
{
    activity->start_ns = decode_time(in, previous_ns);
    activity->end_ns = decode_time(in, activity->start_ns);
    activity->launch_ns = decode_time(in, activity->start_ns);
    activity->trigger_ns = decode_time(in, activity->start_ns);
    activity->correlation = tw_decode_signed(in);
    activity->launcher = tw_decode_below(in, activities->thread_count);
    activity->kind = (uint8_t)tw_decode_below(in, TW_ACTIVITY_KINDS);
    activity->trigger = (uint8_t)tw_decode_below(in, TW_TRIGGERS);
    activity->awaited =
        activity->trigger > TW_TRIGGER_LAUNCH ? number - 1 - tw_decode_below(in, number) : 0;
    activity->stream = tw_decode_below(in, activities->stream_count);
    activity->collective = tw_decode_below(in, activities->collective_count + 1);
    activity->name = tw_decode_below(in, UINT32_MAX);
    activity->operator_name = tw_decode_below(in, UINT32_MAX);
}

static bool read_page(struct tw_activity_page *page, const struct tw_activities *activities,
                      uint32_t block, struct tw_error *err)
{
    const uint32_t first = block * TW_BLOCK_ACTIVITIES;
    struct tw_buffer bytes = { 0 };
    bool ok = tw_store_read(activities->store, activities->blocks.items[block].id, &bytes, err);
    struct tw_decoder in = tw_buffer_decoder(&bytes);

    for (uint32_t i = 0; ok && i < TW_MIN(activities->count - first, TW_BLOCK_ACTIVITIES); i++)
        decode_activity(activities, &in, first + i, i ? page->items[i - 1].start_ns : 0,
                        &page->items[i]);
    ok = ok && tw_store_check_decoded(activities->store, &in, err);
    page->of = ok ? activities : NULL;
    page->block = block;
    tw_buffer_free(&bytes);
    return ok;
}

const struct tw_activity *tw_activity_read(struct tw_activity_reader *reader,
                                           const struct tw_activities *activities, uint64_t number,
                                           struct tw_error *err)
{
    const uint32_t block = (uint32_t)(number / TW_BLOCK_ACTIVITIES);
    struct tw_activity_page *page = &reader->pages[block % TW_ARRAY_LEN(reader->pages)];

    if (number >= activities->count) {
        tw_error_set(err, TW_ERR_CORRUPT, "the index names a GPU activity that it does not have");
        return NULL;
    }
    if ((page->of != activities || page->block != block) &&
        !read_page(page, activities, block, err))
        return NULL;
    return &page->items[number % TW_BLOCK_ACTIVITIES];
}
