#include "storage/segments_format.h"

enum {
    FAN_OUT = 32,
    /* Each edge of a query reads a leaf of every lane, so they are small where lanes are many.
     * Plain lanes are few, and share a file with series: their leaves fill a small block. */
    SUMMARISED_LEAF_SEGMENTS = 128,
    SEGMENT_MAX_BYTES = 5 * TW_VARINT_MAX_BYTES,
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
    struct level levels[TW_LANE_MAX_LEVELS];
    struct tw_buffer summary;
    struct tw_segment pending[TW_LEAF_SEGMENTS]; /* For the next leaf. */
    size_t pending_count;
    bool is_plain;
};

void tw_lane_encode(const struct tw_lane *lane, struct tw_buffer *out)
{
    tw_buffer_add_varint(out, lane->block);
    tw_buffer_add_varint(out, lane->summary);
    tw_buffer_add_signed(out, lane->span.start_ns);
    tw_buffer_add_varint(out, (uint64_t)(lane->span.end_ns - lane->span.start_ns));
    tw_buffer_add_varint(out, lane->count);
    tw_buffer_add_varint(out, (uint64_t)(lane->span.end_ns - lane->last_start_ns));
}

struct tw_lane tw_lane_decode(struct tw_decoder *in)
{
    struct tw_lane lane;

    lane.block = tw_decode_below(in, UINT32_MAX);
    lane.summary = tw_decode_below(in, UINT32_MAX);
    lane.span.start_ns = tw_decode_signed(in);
    lane.span.end_ns = tw_advance(lane.span.start_ns, tw_decode_varint(in));
    lane.count = tw_decode_varint(in);
    lane.last_start_ns = tw_advance(lane.span.end_ns, 0 - tw_decode_varint(in));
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

struct tw_lane_writer *tw_lane_writer_create_plain(struct tw_store *store, struct tw_error *err)
{
    struct tw_lane_writer *writer = tw_lane_writer_create(store, NULL, err);

    if (writer)
        writer->is_plain = true;
    return writer;
}

void tw_lane_writer_destroy(struct tw_lane_writer *writer)
{
    if (!writer)
        return;
    for (size_t i = 0; i < TW_LANE_MAX_LEVELS; i++) {
        tw_buffer_free(&writer->levels[i].bytes);
        tw_sums_free(&writer->levels[i].sums);
    }
    tw_buffer_free(&writer->summary);
    free(writer);
}

static inline void begin_entry(struct level *level, size_t height, struct tw_range span,
                               int64_t last_start_ns, uint64_t count)
{
    if (level->entries++ == 0) {
        tw_buffer_add_byte(&level->bytes, (uint8_t)height);
        level->lane = (struct tw_lane){ .span = span, .last_start_ns = last_start_ns };
    }
    level->lane.span.start_ns = TW_MIN(level->lane.span.start_ns, span.start_ns);
    level->lane.span.end_ns = TW_MAX(level->lane.span.end_ns, span.end_ns);
    level->lane.last_start_ns = TW_MAX(level->lane.last_start_ns, last_start_ns);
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

static unsigned choose_leaf_form(const struct tw_segment *segments, size_t count)
{
    unsigned form = TW_LEAF_RISING | TW_LEAF_BY_END | TW_LEAF_IN_MICROS;

    for (size_t i = 0; i < count; i++) {
        const struct tw_segment *segment = &segments[i];

        form |= (segment->owner ? TW_LEAF_OWNERS : 0) | (segment->value ? TW_LEAF_VALUES : 0);
        if (i > 0 && segment->start_ns < segments[i - 1].start_ns)
            form &= ~(unsigned)TW_LEAF_RISING;
        if (i > 0 && segment->end_ns < segments[i - 1].end_ns)
            form &= ~(unsigned)TW_LEAF_BY_END;
        if (form & TW_LEAF_IN_MICROS && (segment->start_ns % 1000 || segment->end_ns % 1000))
            form &= ~(unsigned)TW_LEAF_IN_MICROS;
    }
    return form;
}

/* Moves as many pending segments as fit into the empty leaf. */
static void fill_leaf(struct tw_lane_writer *writer)
{
    struct level *leaf = &writer->levels[0];
    const struct tw_segment *segment = writer->pending;
    const struct tw_segment *end = segment + writer->pending_count;
    unsigned form = choose_leaf_form(segment, writer->pending_count);
    uint8_t *to = tw_buffer_room(&leaf->bytes, TW_SMALL_BLOCK_BYTES);
    struct tw_lane lane = { .span = { INT64_MAX, INT64_MIN }, .last_start_ns = INT64_MIN };
    int64_t last = 0;

    if (!to)
        return;
    const uint8_t *full = to + TW_SMALL_BLOCK_BYTES - SEGMENT_MAX_BYTES;

    for (*to++ = (uint8_t)form; segment < end && to <= full; segment++) {
        int64_t time = form & TW_LEAF_BY_END ? segment->end_ns : segment->start_ns;
        int64_t length = segment->end_ns - segment->start_ns;

        if (form & TW_LEAF_IN_MICROS) {
            time /= 1000;
            length /= 1000;
        }
        to = tw_prefixed_put(to, tw_zigzag(time - last));
        to = tw_prefixed_put(tw_prefixed_put(to, (uint64_t)length), segment->key);
        if (form & TW_LEAF_OWNERS)
            to = tw_prefixed_put(to, segment->owner);
        if (form & TW_LEAF_VALUES)
            to = tw_varint_put(to, tw_zigzag(segment->value));
        last = time;
        lane.span.start_ns = TW_MIN(lane.span.start_ns, segment->start_ns);
        lane.span.end_ns = TW_MAX(lane.span.end_ns, segment->end_ns);
        lane.last_start_ns = TW_MAX(lane.last_start_ns, segment->start_ns);
    }
    lane.count = leaf->entries = (size_t)(segment - writer->pending);
    leaf->lane = lane;
    if (!writer->is_plain)
        tw_sums_add_segments(&writer->levels[1].sums, writer->pending, leaf->entries);
    tw_buffer_wrote(&leaf->bytes, to);
    writer->pending_count = (size_t)(end - segment);
    memmove(writer->pending, segment, writer->pending_count * sizeof *segment);
}

/* Writes the open block at `height`, and lists it in the one above. */
static bool flush(struct tw_lane_writer *writer, size_t height, struct tw_error *err)
{
    struct level *level = &writer->levels[height];
    struct level *above = level + 1;

    if (height == 0)
        fill_leaf(writer);
    if (!tw_buffer_check(&level->bytes, err) ||
        (height > 0 && !writer->is_plain && !write_summary(writer, level, above, err)))
        return false;
    level->lane.block = tw_store_append(writer->store, tw_buffer_str(&level->bytes), err);
    if (!level->lane.block)
        return false;
    begin_entry(above, height + 1, level->lane.span, level->lane.last_start_ns, level->lane.count);
    tw_lane_encode(&level->lane, &above->bytes);
    above->last_child = level->lane;
    reset(writer, height);
    return above->entries < FAN_OUT || flush(writer, height + 1, err);
}

bool tw_lane_add(struct tw_lane_writer *writer, const struct tw_segment *segment,
                 struct tw_error *err)
{
    writer->pending[writer->pending_count++] = *segment;
    if (writer->is_plain)
        return writer->pending_count < TW_LEAF_SEGMENTS || flush(writer, 0, err);
    return writer->pending_count < SUMMARISED_LEAF_SEGMENTS || flush(writer, 0, err);
}

static bool is_top(const struct tw_lane_writer *writer, size_t height)
{
    for (size_t above = height + 1; above < TW_LANE_MAX_LEVELS; above++) {
        if (writer->levels[above].entries)
            return false;
    }
    return true;
}

bool tw_lane_finish(struct tw_lane_writer *writer, struct tw_lane *lane, struct tw_error *err)
{
    *lane = (struct tw_lane){ 0 };
    while (writer->pending_count) {
        if (!flush(writer, 0, err))
            return false;
    }
    for (size_t height = 1; height + 1 < TW_LANE_MAX_LEVELS; height++) {
        struct level *level = &writer->levels[height];

        if (level->entries == 1 && is_top(writer, height)) {
            *lane = level->last_child;
            reset(writer, height);
        } else if (level->entries && !flush(writer, height, err)) {
            return false;
        }
    }
    return !(writer->totals && writer->totals->failed) || tw_fail_memory(err);
}
