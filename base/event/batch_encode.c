#include "base/event/batch_codec_format.h"
#include "base/vectors.h"

enum { ZSTD_LEVEL = 1 };

static inline uint32_t word_of(const struct tw_event *event, size_t column)
{
    uint32_t word;

    memcpy(&word, (const char *)event + column * sizeof word, sizeof word);
    return word;
}

/* Exact in kind, variant and flags, which the decoder relies on. Two shapes whose names get mixed
 * up only take more room. A name that a slot repeats, as a call's does, is no part of the shape. */
static inline uint64_t shape_key(const struct tw_event *event)
{
    uint64_t name = event->name * (event->name != event->slot.name[0]);

    return name << 44 ^ (uint64_t)event->layout << 24 ^ event->flags << 16 ^
           word_of(event, TW_CPU_COLUMN) >> 16;
}

/* The number plus one; 0 if memory ran out. */
TW_RARE static uint32_t find_shape(struct tw_map *shapes, uint64_t key)
{
    uint32_t number = tw_map_get(shapes, key, 0);

    if (number)
        return number;
    return tw_map_put(shapes, key, 0, (uint32_t)shapes->count + 1) ? (uint32_t)shapes->count : 0;
}

/* Fills `shape_of`. */
static bool number_shapes(struct tw_codec *codec, const struct tw_batch *batch)
{
    enum { RECENT_BITS = 8 };
    const struct tw_event *events = batch->events.items;
    uint32_t *shape_of = codec->shape_of.items;
    struct {
        uint64_t key, number;
    } recent[1 << RECENT_BITS];

    memset(recent, 0xff, sizeof recent); /* No event is of that kind. */
    for (size_t i = 0, count = batch->events.count; i < count; i++) {
        uint64_t key = shape_key(&events[i]);
        size_t place = key * TW_HASH_STABLE >> (64 - RECENT_BITS);

        if (TW_UNLIKELY(recent[place].key != key)) {
            uint32_t number = find_shape(&codec->shapes, key);

            if (!number)
                return false;
            recent[place].key = key;
            recent[place].number = number - 1;
        }
        shape_of[i] = (uint32_t)recent[place].number;
    }
    return true;
}

static inline void fill_columns(struct tw_codec *codec, const struct tw_event *events,
                                struct tw_codec_group group)
{
    for (size_t i = 0; i < group.count; i += TW_QUAD) {
        const tw_quad *rows[TW_QUAD];

#pragma GCC unroll 4
        for (size_t j = 0; j < TW_QUAD; j++) {
            rows[j] = (const tw_quad *)&events[group.rows[i + j]];
            tw_prefetch_item(&events[group.rows[i + j + TW_ROWS_AHEAD - TW_QUAD]]);
        }
#pragma GCC unroll 6
        for (size_t at = 0; at < TW_CODEC_COLUMNS / TW_QUAD; at++) {
            uint32_t(*columns)[TW_ARRAY_LEN(*codec->columns)] = &codec->columns[at * TW_QUAD];

            tw_transpose(
                (const tw_quad *[]){ rows[0] + at, rows[1] + at, rows[2] + at, rows[3] + at },
                (tw_quad *[]){ (tw_quad *)&columns[0][i], (tw_quad *)&columns[1][i],
                               (tw_quad *)&columns[2][i], (tw_quad *)&columns[3][i] });
        }
    }
}

static inline void take_distances(uint32_t *lows, uint32_t *highs, size_t count)
{
    uint32_t low_steps[TW_GROUP_EVENTS], high_steps[TW_GROUP_EVENTS];

    low_steps[0] = high_steps[0] = 0;
    for (size_t i = 1; i < count; i++) {
        low_steps[i] = lows[i] - lows[i - 1];
        high_steps[i] = highs[i] - highs[i - 1] - (lows[i] < lows[i - 1]);
    }
    memcpy(lows, low_steps, count * sizeof *lows);
    memcpy(highs, high_steps, count * sizeof *highs);
}

static unsigned find_echoes(const struct tw_codec *codec, size_t count)
{
    unsigned echoes = 0;

    for (size_t i = 0; i < TW_ARRAY_LEN(tw_echoes); i++)
        echoes |= (unsigned)!memcmp(codec->columns[tw_echoes[i].column],
                                    codec->columns[tw_echoes[i].original], count * sizeof(uint32_t))
                  << i;
    return echoes;
}

static inline void put_fields(struct tw_codec *codec, const struct tw_batch *batch, size_t count)
{
    const uint32_t *places = codec->columns[TW_COLUMN_OF(fields_at)];
    const uint32_t *sizes = codec->columns[TW_SIZE_COLUMN];
    uint32_t any = 0;

    for (size_t i = 0; i < count; i++)
        any |= sizes[i];
    for (size_t i = 0; any & TW_SIZE_MASK && i < count; i++)
        tw_buffer_add(&codec->text, batch->fields.data + places[i], sizes[i] & TW_SIZE_MASK);
}

TW_CLONED static void put_group(struct tw_codec *codec, const struct tw_batch *batch,
                                struct tw_codec_group group)
{
    fill_columns(codec, batch->events.items, group);
    take_distances(codec->columns[TW_COLUMN_OF(ts_ns)], codec->columns[TW_COLUMN_OF(ts_ns) + 1],
                   group.count);
    unsigned echoes = find_echoes(codec, group.count);
    uint32_t absent = tw_codec_absent_columns(echoes);

    tw_buffer_add_signed(&codec->numbers, batch->events.items[group.rows[0]].ts_ns);
    tw_buffer_add_varint(&codec->numbers, echoes);
    for (size_t column = 0; column < TW_CODEC_COLUMNS; column++) {
        if (!(absent >> column & 1))
            tw_pack(codec->columns[column], group.count, &codec->numbers);
    }
    put_fields(codec, batch, group.count);
}

/* Fills the codec's `numbers` and `text`. False if memory ran out. */
static bool put_events(struct tw_codec *codec, const struct tw_batch *batch)
{
    size_t count = batch->events.count;

    tw_map_free(&codec->shapes);
    if (!tw_array_reserve(&codec->shape_of, TW_PACK_ROOM(count)) || !number_shapes(codec, batch) ||
        !tw_codec_sort_by_shape(codec, count, codec->shapes.count))
        return false;
    tw_buffer_clear(&codec->numbers);
    tw_buffer_clear(&codec->text);
    tw_buffer_add_varint(&codec->numbers, codec->shapes.count);
    for (size_t first = 0; first < count; first += TW_PACK_NUMBERS)
        tw_pack(codec->shape_of.items + first, TW_MIN(count - first, TW_PACK_NUMBERS),
                &codec->numbers);
    tw_names_encode(&batch->names, &codec->text);
    for (struct tw_codec_group group = { 0 }; tw_codec_next_group(codec, &group);)
        put_group(codec, batch, group);
    return !codec->numbers.failed && !codec->text.failed;
}

static bool compress_text(struct tw_codec *codec, struct tw_str text, struct tw_buffer *block,
                          struct tw_error *err)
{
    size_t most = ZSTD_compressBound(text.size);
    uint8_t *room = tw_buffer_room(block, most);

    if (!codec->compressor)
        codec->compressor = ZSTD_createCCtx();
    if (!room || !codec->compressor)
        return tw_fail_memory(err);
    size_t size =
        ZSTD_compressCCtx(codec->compressor, room, most, text.data, text.size, ZSTD_LEVEL);

    if (ZSTD_isError(size))
        return tw_fail(err, TW_ERR_MEMORY, "cannot compress events: %s", ZSTD_getErrorName(size));
    block->size += size;
    return true;
}

bool tw_codec_encode(struct tw_codec *codec, const struct tw_batch *batch, bool compress,
                     struct tw_buffer *block, struct tw_error *err)
{
    if (batch->events.count > TW_MAX_BLOCK_EVENTS)
        return tw_fail(err, TW_ERR_LIMIT, "one piece of the trace has more than %d events",
                       TW_MAX_BLOCK_EVENTS);
    if (!put_events(codec, batch))
        return tw_fail_memory(err);
    tw_buffer_clear(block);
    tw_buffer_add_varint(block, batch->events.count);
    tw_buffer_add_sized(block, tw_buffer_str(&codec->numbers));
    tw_buffer_add_byte(block, compress);
    if (!compress)
        tw_buffer_add_str(block, tw_buffer_str(&codec->text));
    return (!compress || compress_text(codec, tw_buffer_str(&codec->text), block, err)) &&
           tw_buffer_check(block, err);
}

bool tw_codec_compress(struct tw_codec *codec, struct tw_str block, struct tw_buffer *compressed,
                       struct tw_error *err)
{
    struct tw_decoder in = tw_decoder_of(block);

    tw_decode_varint(&in);
    tw_decode_sized(&in);
    tw_buffer_clear(compressed);
    tw_buffer_add(compressed, block.data, block.size - tw_decoder_left(&in));
    tw_buffer_add_byte(compressed, true);
    bool was_compressed = tw_decode_byte(&in);
    struct tw_str text = tw_decode_bytes(&in, tw_decoder_left(&in));

    if (was_compressed)
        tw_buffer_add_str(compressed, text);
    return (was_compressed || compress_text(codec, text, compressed, err)) &&
           tw_buffer_check(compressed, err);
}

struct tw_batch_extent tw_codec_extent(const struct tw_codec *codec, const struct tw_batch *batch)
{
    const struct tw_event *events = batch->events.items;
    struct tw_batch_extent extent = { { TW_TIME_MAX, TW_TIME_MIN }, 0 };

    for (struct tw_codec_group group = { 0 }; tw_codec_next_group(codec, &group);) {
        const struct tw_event *first = &events[group.rows[0]];

        extent.derived_count += first->flags & TW_EVENT_DERIVED ? group.count : 0;
        if (first->flags & TW_EVENT_UNTIMED)
            continue;
        extent.span.start_ns = TW_MIN(extent.span.start_ns, first->ts_ns);
        for (size_t i = tw_event_has_duration(first) ? 0 : group.count - 1; i < group.count; i++)
            extent.span.end_ns =
                TW_MAX(extent.span.end_ns, tw_event_end_ns(&events[group.rows[i]]));
    }
    return extent;
}
