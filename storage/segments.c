/* A block is its level, and then segments (start less the start before, length, key) in a leaf or
 * encoded lanes above. */
#include "storage/segments.h"

enum {
    LEAF_SEGMENTS = 256,
    FAN_OUT = 16,
    MAX_LEVELS = 14,
    SEGMENTS_PER_SUMMED_KEY = 8, /* A sum takes the room of about four segments. */
    MAX_SUMMED_KEYS = 1 << 17,   /* Bounds the writer's memory. */
};

struct level {
    struct tw_buffer bytes;
    struct tw_lane lane; /* What the open block covers. */
    struct tw_lane last_child;
    size_t entries;
    struct tw_sums sums; /* Level 1 gets them from segments, the others from the level below. */
    bool too_many_keys;
};

struct tw_lane_writer {
    struct tw_store *store;
    struct tw_sums *totals;
    struct level levels[MAX_LEVELS];
    struct tw_buffer summary;
    int64_t last_start_ns;
};

void tw_lane_encode(const struct tw_lane *lane, struct tw_buffer *out)
{
    tw_buffer_add_varint(out, lane->block);
    tw_buffer_add_varint(out, lane->summary);
    tw_buffer_add_signed(out, lane->span.start_ns);
    tw_buffer_add_varint(out, (uint64_t)(lane->span.end_ns - lane->span.start_ns));
    tw_buffer_add_varint(out, lane->count);
}

struct tw_lane tw_lane_decode(struct tw_decoder *in)
{
    struct tw_lane lane;

    lane.block = tw_decode_below(in, UINT32_MAX);
    lane.summary = tw_decode_below(in, UINT32_MAX);
    lane.span.start_ns = tw_decode_signed(in);
    lane.span.end_ns = tw_advance(lane.span.start_ns, tw_decode_varint(in));
    lane.count = tw_decode_varint(in);
    return lane;
}

struct tw_lane_writer *tw_lane_writer_create(struct tw_store *store, struct tw_sums *totals,
                                             struct tw_error *err)
{
    struct tw_lane_writer *writer = tw_alloc(1, sizeof *writer, err);

    if (writer) {
        writer->store = store;
        writer->totals = totals;
    }
    return writer;
}

void tw_lane_writer_destroy(struct tw_lane_writer *writer)
{
    if (!writer)
        return;
    for (size_t i = 0; i < MAX_LEVELS; i++) {
        tw_buffer_free(&writer->levels[i].bytes);
        tw_sums_free(&writer->levels[i].sums);
    }
    tw_buffer_free(&writer->summary);
    free(writer);
}

static inline void begin_entry(struct level *level, size_t height, struct tw_range span,
                               uint64_t count)
{
    if (level->entries++ == 0) {
        tw_buffer_add_byte(&level->bytes, (uint8_t)height);
        level->lane = (struct tw_lane){ .span = span };
    }
    level->lane.span.start_ns = TW_MIN(level->lane.span.start_ns, span.start_ns);
    level->lane.span.end_ns = TW_MAX(level->lane.span.end_ns, span.end_ns);
    level->lane.count += count;
}

static void reset(struct tw_lane_writer *writer, size_t height)
{
    struct level *level = &writer->levels[height];

    if (height == 1 && writer->totals)
        tw_sums_merge(writer->totals, &level->sums);
    tw_buffer_clear(&level->bytes);
    tw_sums_clear(&level->sums);
    level->entries = 0;
    level->too_many_keys = false;
}

static bool write_summary(struct tw_lane_writer *writer, struct level *level, struct level *above,
                          struct tw_error *err)
{
    above->too_many_keys |= level->too_many_keys || above->sums.keys.count > MAX_SUMMED_KEYS;
    if (!above->too_many_keys)
        tw_sums_merge(&above->sums, &level->sums);
    if (level->too_many_keys ||
        level->sums.keys.count * SEGMENTS_PER_SUMMED_KEY > level->lane.count)
        return true;
    tw_buffer_clear(&writer->summary);
    tw_sums_encode(&level->sums, &writer->summary);
    if (!tw_buffer_check(&writer->summary, err))
        return false;
    level->lane.summary = tw_store_append(writer->store, tw_buffer_str(&writer->summary), err);
    return level->lane.summary;
}

/* Writes the open block at `height`, and lists it in the one above. */
static bool flush(struct tw_lane_writer *writer, size_t height, struct tw_error *err)
{
    struct level *level = &writer->levels[height];
    struct level *above = level + 1;

    if (!tw_buffer_check(&level->bytes, err) ||
        (height > 0 && !write_summary(writer, level, above, err)))
        return false;
    level->lane.block = tw_store_append(writer->store, tw_buffer_str(&level->bytes), err);
    if (!level->lane.block)
        return false;
    begin_entry(above, height + 1, level->lane.span, level->lane.count);
    tw_lane_encode(&level->lane, &above->bytes);
    above->last_child = level->lane;
    reset(writer, height);
    if (height == 0)
        writer->last_start_ns = 0;
    return above->entries < FAN_OUT || flush(writer, height + 1, err);
}

bool tw_lane_add(struct tw_lane_writer *writer, const struct tw_segment *segment,
                 struct tw_error *err)
{
    struct level *leaf = &writer->levels[0];
    struct tw_sum sum = tw_sum_of(segment->start_ns, segment->end_ns);

    begin_entry(leaf, 0, (struct tw_range){ segment->start_ns, segment->end_ns }, 1);
    tw_buffer_add_signed(&leaf->bytes, segment->start_ns - writer->last_start_ns);
    tw_buffer_add_varint(&leaf->bytes, (uint64_t)sum.total_ns);
    tw_buffer_add_varint(&leaf->bytes, segment->key);
    writer->last_start_ns = segment->start_ns;
    tw_sums_add(&writer->levels[1].sums, segment->key, &sum);
    return leaf->entries < LEAF_SEGMENTS || flush(writer, 0, err);
}

static bool is_top(const struct tw_lane_writer *writer, size_t height)
{
    for (size_t above = height + 1; above < MAX_LEVELS; above++) {
        if (writer->levels[above].entries)
            return false;
    }
    return true;
}

bool tw_lane_finish(struct tw_lane_writer *writer, struct tw_lane *lane, struct tw_error *err)
{
    *lane = (struct tw_lane){ 0 };
    for (size_t height = 0; height + 1 < MAX_LEVELS; height++) {
        struct level *level = &writer->levels[height];

        if (height > 0 && level->entries == 1 && is_top(writer, height)) {
            *lane = level->last_child;
            reset(writer, height);
        } else if (level->entries && !flush(writer, height, err)) {
            return false;
        }
    }
    return !(writer->totals && writer->totals->failed) || tw_fail_memory(err);
}

static void sum_leaf(struct tw_decoder *in, const struct tw_lane_query *query, struct tw_sums *sums)
{
    const struct tw_range range = query->range;
    int64_t start_ns = 0;

    while (tw_decoder_left(in)) {
        start_ns = tw_advance(start_ns, (uint64_t)tw_decode_signed(in));
        int64_t end_ns = tw_advance(start_ns, tw_decode_varint(in));
        uint32_t key = tw_decode_below(in, query->key_limit);
        struct tw_range part = { start_ns, end_ns };

        if (start_ns > range.end_ns || end_ns < range.start_ns || in->failed)
            continue;
        if (query->edges == TW_EDGES_CLIPPED)
            part =
                (struct tw_range){ TW_MAX(start_ns, range.start_ns), TW_MIN(end_ns, range.end_ns) };
        if (part.end_ns > part.start_ns || end_ns == start_ns) {
            struct tw_sum sum = tw_sum_of(part.start_ns, part.end_ns);

            tw_sums_add(sums, key, &sum);
        }
    }
}

/* `blocks` has a buffer for this level and each below it. */
static bool sum_lane(const struct tw_lane *lane, const struct tw_lane_query *query,
                     struct tw_buffer *blocks, size_t levels_left, struct tw_sums *sums,
                     struct tw_error *err)
{
    if (!lane->count || lane->span.start_ns > query->range.end_ns ||
        lane->span.end_ns < query->range.start_ns)
        return true;
    bool summarised = lane->summary && lane->span.start_ns >= query->range.start_ns &&
                      lane->span.end_ns <= query->range.end_ns;

    if (!tw_go_on(query->cancel, err) ||
        !tw_store_read(query->store, summarised ? lane->summary : lane->block, blocks, err))
        return false;
    struct tw_decoder in = tw_buffer_decoder(blocks);

    if (summarised)
        tw_sums_decode(sums, &in, query->key_limit);
    else if (tw_decode_byte(&in) == 0)
        sum_leaf(&in, query, sums);
    else if (levels_left == 1)
        tw_decoder_fail(&in);
    while (tw_decoder_left(&in)) {
        struct tw_lane child = tw_lane_decode(&in);

        if (!in.failed && !sum_lane(&child, query, blocks + 1, levels_left - 1, sums, err))
            return false;
    }
    return tw_store_check_decoded(query->store, &in, err);
}

bool tw_lane_sum(const struct tw_lane *lane, const struct tw_lane_query *query,
                 struct tw_sums *sums, struct tw_error *err)
{
    struct tw_buffer blocks[MAX_LEVELS] = { 0 };
    bool ok = sum_lane(lane, query, blocks, MAX_LEVELS, sums, err);

    for (size_t i = 0; i < MAX_LEVELS; i++)
        tw_buffer_free(&blocks[i]);
    return ok && (!sums->failed || tw_fail_memory(err));
}
