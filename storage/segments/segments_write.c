#include "base/assert.h"
#include "base/vectors.h"
#include "storage/segments/segments_format.h"

enum {
    FAN_OUT = 32,
    /* A query reads a leaf of every list at each edge of its range. Lists with summaries are many,
     * so their leaves are small. Plain lists are few, and their leaves about fill a small block. */
    SUMMARISED_LEAF_SEGMENTS = 128,
    SEGMENTS_PER_SUMMED_KEY = 8, /* A sum takes the room of about four segments. */
    MAX_SUMMED_KEYS = 1 << 17,   /* Bounds the writer's memory. */
};

struct level {
    struct tw_buffer bytes;
    struct tw_segment_list list; /* What the open block covers. */
    struct tw_segment_list last_child;
    size_t entries;
    struct tw_sums sums; /* Level 1 gets them from segments, the others from the level below. */
    bool too_many_keys;
};

/* The segments for the next leaf. */
struct pending {
    size_t count;
    int64_t starts[TW_LEAF_SEGMENTS], ends[TW_LEAF_SEGMENTS];
    uint32_t keys[TW_LEAF_SEGMENTS], owners[TW_LEAF_SEGMENTS];
    uint64_t values[TW_LEAF_SEGMENTS];
};

struct tw_segment_list_writer {
    struct tw_store *store;
    struct tw_sums *totals;
    struct level levels[TW_SEGMENT_LIST_MAX_LEVELS];
    struct tw_buffer summary;
    struct pending pending;
    bool is_plain, is_weighted;
};

void tw_segment_list_encode(const struct tw_segment_list *list, struct tw_buffer *out)
{
    tw_buffer_add_varint(out, list->block);
    tw_buffer_add_varint(out, list->summary);
    tw_buffer_add_signed(out, list->span.start_ns);
    tw_buffer_add_varint(out, (uint64_t)(list->span.end_ns - list->span.start_ns));
    tw_buffer_add_varint(out, list->count);
    tw_buffer_add_varint(out, (uint64_t)(list->span.end_ns - list->last_start_ns));
}

struct tw_segment_list tw_segment_list_decode(struct tw_decoder *in)
{
    struct tw_segment_list list;

    list.block = tw_decode_below(in, UINT32_MAX);
    list.summary = tw_decode_below(in, UINT32_MAX);
    list.span.start_ns = tw_decode_signed(in);
    list.span.end_ns = tw_advance(list.span.start_ns, tw_decode_varint(in));
    list.count = tw_decode_varint(in);
    list.last_start_ns = tw_advance(list.span.end_ns, 0 - tw_decode_varint(in));
    return list;
}

struct tw_segment_list_writer *
tw_segment_list_writer_create(struct tw_store *store, struct tw_sums *totals, struct tw_error *err)
{
    struct tw_segment_list_writer *writer = tw_alloc(1, sizeof *writer, err);

    if (writer) {
        writer->store = store;
        writer->totals = totals;
    }
    return writer;
}

struct tw_segment_list_writer *tw_segment_list_writer_create_weighted(struct tw_store *store,
                                                                      struct tw_sums *totals,
                                                                      struct tw_error *err)
{
    struct tw_segment_list_writer *writer = tw_segment_list_writer_create(store, totals, err);

    if (writer)
        writer->is_weighted = true;
    return writer;
}

struct tw_segment_list_writer *tw_segment_list_writer_create_plain(struct tw_store *store,
                                                                   struct tw_error *err)
{
    struct tw_segment_list_writer *writer = tw_segment_list_writer_create(store, NULL, err);

    if (writer)
        writer->is_plain = true;
    return writer;
}

void tw_segment_list_writer_destroy(struct tw_segment_list_writer *writer)
{
    if (!writer)
        return;
    for (size_t i = 0; i < TW_SEGMENT_LIST_MAX_LEVELS; i++) {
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
        level->list = (struct tw_segment_list){ .span = span, .last_start_ns = last_start_ns };
    }
    level->list.span.start_ns = TW_MIN(level->list.span.start_ns, span.start_ns);
    level->list.span.end_ns = TW_MAX(level->list.span.end_ns, span.end_ns);
    level->list.last_start_ns = TW_MAX(level->list.last_start_ns, last_start_ns);
    level->list.count += count;
}

/* Merges a level's sums into those of the level above. If there is none, or it has stopped summing,
 * they go straight to the totals. */
static void hand_sums_on(struct tw_segment_list_writer *writer, struct level *level,
                         struct level *above)
{
    struct tw_sums *target = above && !above->too_many_keys ? &above->sums : writer->totals;

    if (target)
        tw_sums_merge(target, &level->sums);
}

static void reset(struct level *level)
{
    tw_buffer_clear(&level->bytes);
    tw_sums_clear(&level->sums);
    level->entries = 0;
    level->too_many_keys = false;
}

static bool write_summary(struct tw_segment_list_writer *writer, struct level *level,
                          struct level *above, struct tw_error *err)
{
    above->too_many_keys |= level->too_many_keys || above->sums.keys.count > MAX_SUMMED_KEYS;
    hand_sums_on(writer, level, above);
    if (level->too_many_keys ||
        level->sums.keys.count * SEGMENTS_PER_SUMMED_KEY > level->list.count)
        return true;
    tw_buffer_clear(&writer->summary);
    tw_sums_encode(&level->sums, &writer->summary);
    if (!tw_buffer_check(&writer->summary, err))
        return false;
    level->list.summary = tw_store_append(writer->store, tw_buffer_str(&writer->summary), err);
    return level->list.summary;
}

static inline struct tw_segment_list measure(const struct pending *pending)
{
    struct tw_segment_list list = { .span = { INT64_MAX, INT64_MIN },
                                    .count = pending->count,
                                    .last_start_ns = INT64_MIN };

    for (size_t i = 0; i < pending->count; i++) {
        list.span.start_ns = TW_MIN(list.span.start_ns, pending->starts[i]);
        list.span.end_ns = TW_MAX(list.span.end_ns, pending->ends[i]);
        list.last_start_ns = TW_MAX(list.last_start_ns, pending->starts[i]);
    }
    return list;
}

static inline bool never_fall(const int64_t *times, size_t count)
{
    int64_t steps = 0;

    for (size_t i = 1; i < count; i++)
        steps |= times[i] - times[i - 1];
    return steps >= 0;
}

static inline void encode_leaf(struct pending *pending, struct tw_buffer *out)
{
    const size_t count = pending->count;
    const bool by_end = !never_fall(pending->starts, count);
    const int64_t *times = by_end ? pending->ends : pending->starts;
    uint64_t numbers[TW_LEAF_SEGMENTS];

    tw_buffer_add_byte(out, 0);
    tw_buffer_add_varint(out, count);
    tw_buffer_add_byte(out, by_end);
    tw_buffer_add_signed(out, times[0]);
    numbers[0] = 0;
    for (size_t i = 1; i < count; i++)
        numbers[i] = (uint64_t)(times[i] - times[i - 1]);
    tw_pack_wide(numbers, count, out);
    for (size_t i = 0; i < count; i++)
        numbers[i] = (uint64_t)(pending->ends[i] - pending->starts[i]);
    tw_pack_wide(numbers, count, out);
    tw_pack(pending->keys, count, out);
    tw_pack(pending->owners, count, out);
    tw_pack_wide(pending->values, count, out);
}

/* Moves the pending segments into the empty leaf. */
TW_CLONED static void fill_leaf(struct tw_segment_list_writer *writer)
{
    struct pending *pending = &writer->pending;
    struct tw_sums *sums = &writer->levels[1].sums;

    if (writer->is_weighted) {
        for (size_t i = 0; i < pending->count; i++)
            tw_sums_add_one(sums, pending->keys[i],
                            (struct tw_range){ 0, (int64_t)pending->values[i] });
    } else if (!writer->is_plain) {
        for (size_t i = 0; i < pending->count; i++)
            tw_sums_add_one(sums, pending->keys[i],
                            (struct tw_range){ pending->starts[i], pending->ends[i] });
    }
    writer->levels[0].list = measure(pending);
    encode_leaf(pending, &writer->levels[0].bytes);
    pending->count = 0;
}

/* Writes the open block at `height`, and lists it in the one above. */
TW_RARE static bool flush(struct tw_segment_list_writer *writer, size_t height,
                          struct tw_error *err)
{
    struct level *level = &writer->levels[height];
    struct level *above = level + 1;

    TW_ASSERT(height + 1 < TW_SEGMENT_LIST_MAX_LEVELS);
    TW_ASSERT(height == 0 ? writer->pending.count > 0 : level->entries > 0);
    if (height == 0)
        fill_leaf(writer);
    if (!tw_buffer_check(&level->bytes, err) ||
        (height > 0 && !writer->is_plain && !write_summary(writer, level, above, err)))
        return false;
    level->list.block = tw_store_append(writer->store, tw_buffer_str(&level->bytes), err);
    if (!level->list.block)
        return false;
    begin_entry(above, height + 1, level->list.span, level->list.last_start_ns, level->list.count);
    tw_segment_list_encode(&level->list, &above->bytes);
    above->last_child = level->list;
    reset(level);
    return above->entries < FAN_OUT || flush(writer, height + 1, err);
}

bool tw_segment_list_add(struct tw_segment_list_writer *writer, const struct tw_segment *segment,
                         struct tw_error *err)
{
    struct pending *pending = &writer->pending;
    size_t at = pending->count++;

    TW_ASSERT(at < TW_LEAF_SEGMENTS);
    pending->starts[at] = segment->start_ns;
    pending->ends[at] = segment->end_ns;
    pending->keys[at] = segment->key;
    pending->owners[at] = segment->owner;
    pending->values[at] = (uint64_t)segment->value;
    return at + 1 < (writer->is_plain ? TW_LEAF_SEGMENTS : SUMMARISED_LEAF_SEGMENTS) ||
           flush(writer, 0, err);
}

static bool is_top(const struct tw_segment_list_writer *writer, size_t height)
{
    for (size_t above = height + 1; above < TW_SEGMENT_LIST_MAX_LEVELS; above++) {
        if (writer->levels[above].entries)
            return false;
    }
    return true;
}

bool tw_segment_list_finish(struct tw_segment_list_writer *writer, struct tw_segment_list *list,
                            struct tw_error *err)
{
    *list = (struct tw_segment_list){ 0 };
    if (writer->pending.count && !flush(writer, 0, err))
        return false;
    for (size_t height = 1; height + 1 < TW_SEGMENT_LIST_MAX_LEVELS; height++) {
        struct level *level = &writer->levels[height];

        if (level->entries == 1 && is_top(writer, height)) {
            *list = level->last_child;
            hand_sums_on(writer, level, NULL);
            reset(level);
        } else if (level->entries && !flush(writer, height, err)) {
            return false;
        }
    }
    return !(writer->totals && writer->totals->failed) || tw_fail_memory(err);
}
