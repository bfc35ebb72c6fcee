/* Analyses use decoded values as array indexes, and subtract times, unchecked; so check them here.
 */
#include <math.h>

#include "base/event/batch_codec_format.h"
#include "base/vectors.h"

#define MAX_TEXT_BYTES TW_MIB(512)

/* Whatever is found to be damaged fails `numbers`. */
struct decoding {
    struct tw_codec *codec;
    struct tw_batch *batch;
    struct tw_decoder numbers;
    size_t name_limit;
    size_t fields_at;
};

static bool fail_damaged(struct tw_error *err)
{
    return tw_fail(err, TW_ERR_CORRUPT, "a block of events is damaged");
}

static bool decompress(struct tw_codec *codec, struct tw_decoder *text, struct tw_error *err)
{
    struct tw_str frame = tw_decode_bytes(text, tw_decoder_left(text));
    unsigned long long size = ZSTD_getFrameContentSize(frame.data, frame.size);

    if (size > MAX_TEXT_BYTES)
        return fail_damaged(err);
    tw_buffer_clear(&codec->text);
    if (!codec->decompressor)
        codec->decompressor = ZSTD_createDCtx();
    if (!tw_buffer_room(&codec->text, size) || !codec->decompressor)
        return tw_fail_memory(err);
    if (ZSTD_decompressDCtx(codec->decompressor, codec->text.data, size, frame.data, frame.size) !=
        size)
        return fail_damaged(err);
    codec->text.size = size;
    *text = tw_buffer_decoder(&codec->text);
    return true;
}

static void require(struct decoding *decoding, bool holds)
{
    if (!holds)
        tw_decoder_fail(&decoding->numbers);
}

/* Returns how many shapes there are. */
TW_CLONED static size_t take_shapes(struct decoding *decoding, size_t count)
{
    uint32_t *shape_of = decoding->codec->shape_of.items;
    size_t shape_count = tw_decode_below(&decoding->numbers, count + 1);

    for (size_t first = 0; first < count; first += TW_PACK_NUMBERS)
        tw_unpack(&decoding->numbers, shape_of + first, TW_MIN(count - first, TW_PACK_NUMBERS));
    require(decoding, !count || tw_highest_of(shape_of, count) < shape_count);
    return shape_count;
}

static inline void add_up_times(struct decoding *decoding, int64_t ts_ns, size_t count)
{
    uint32_t *lows = decoding->codec->columns[TW_COLUMN_OF(ts_ns)];
    uint32_t *highs = decoding->codec->columns[TW_COLUMN_OF(ts_ns) + 1];
    int64_t times[TW_GROUP_EVENTS];
    unsigned all_valid = 1;

    for (size_t i = 0; i < count; i++)
        times[i] = (int64_t)((uint64_t)highs[i] << 32 | lows[i]);
#pragma GCC unroll 8
    for (size_t i = 0; i < count; i++)
        times[i] = ts_ns = tw_advance(ts_ns, (uint64_t)times[i]);
    for (size_t i = 0; i < count; i++) {
        lows[i] = (uint32_t)times[i];
        highs[i] = (uint32_t)((uint64_t)times[i] >> 32);
        all_valid &= tw_time_is_valid(times[i]);
    }
    require(decoding, all_valid);
}

static inline void place_fields(struct decoding *decoding, size_t count)
{
    uint32_t *places = decoding->codec->columns[TW_COLUMN_OF(fields_at)];
    const uint32_t *sizes = decoding->codec->columns[TW_SIZE_COLUMN];
    size_t at = decoding->fields_at;

    if (!(tw_highest_of(sizes, count) & TW_SIZE_MASK)) {
        memset(places, 0, count * sizeof *places);
        return;
    }
    for (size_t i = 0; i < count; i++) {
        places[i] = (uint32_t)at;
        at += sizes[i] & TW_SIZE_MASK;
    }
    decoding->fields_at = at;
}

static inline void check_columns(struct decoding *decoding, size_t count)
{
    static const uint8_t of_names[] = {
        TW_COLUMN_OF(slot.name[0]), TW_COLUMN_OF(slot.name[1]), TW_COLUMN_OF(slot.name[2]),
        TW_COLUMN_OF(comm),         TW_COLUMN_OF(name),         TW_COLUMN_OF(layout),
    };
    const uint32_t *sizes = decoding->codec->columns[TW_SIZE_COLUMN];
    const uint32_t *cpus = decoding->codec->columns[TW_CPU_COLUMN];
    uint32_t other_shapes = 0, highest_cpu = 0;

    for (size_t i = 0; i < TW_ARRAY_LEN(of_names); i++)
        require(decoding,
                tw_highest_of(decoding->codec->columns[of_names[i]], count) < decoding->name_limit);
    for (size_t i = 0; i < count; i++) {
        other_shapes |= ((sizes[i] ^ sizes[0]) & ~(uint32_t)TW_SIZE_MASK) |
                        ((cpus[i] ^ cpus[0]) & ~(uint32_t)TW_CPU_MASK);
        highest_cpu = TW_MAX(highest_cpu, (cpus[i] + 1) & TW_CPU_MASK); /* TW_NO_CPU gives 0. */
    }
    require(decoding, !other_shapes && highest_cpu <= TW_MAX_CPUS);
}

static inline void take_columns(struct decoding *decoding, size_t count)
{
    struct tw_codec *codec = decoding->codec;
    int64_t first_ns = tw_decode_signed(&decoding->numbers);
    unsigned echoes = tw_decode_below(&decoding->numbers, 1U << TW_ARRAY_LEN(tw_echoes));
    uint32_t absent = tw_codec_absent_columns(echoes);

    for (size_t column = 0; column < TW_CODEC_COLUMNS; column++) {
        if (!(absent >> column & 1))
            tw_unpack(&decoding->numbers, codec->columns[column], count);
    }
    for (size_t i = 0; i < TW_ARRAY_LEN(tw_echoes); i++) {
        if (echoes >> i & 1)
            memcpy(codec->columns[tw_echoes[i].column], codec->columns[tw_echoes[i].original],
                   count * sizeof(uint32_t));
    }
    memset(codec->columns[TW_PADDING_COLUMN], 0, count * sizeof(uint32_t));
    add_up_times(decoding, first_ns, count);
    place_fields(decoding, count);
    check_columns(decoding, count);
}

static inline void fill_events(struct decoding *decoding, struct tw_codec_group group)
{
    struct tw_codec *codec = decoding->codec;
    struct tw_event *events = decoding->batch->events.items;
    struct tw_event beyond; /* Takes what follows the last. */

    for (size_t i = 0; i < group.count; i += TW_QUAD) {
        tw_quad *rows[TW_QUAD];

#pragma GCC unroll 4
        for (size_t j = 0; j < TW_QUAD; j++) {
            rows[j] = (tw_quad *)(i + j < group.count ? &events[group.rows[i + j]] : &beyond);
            tw_prefetch_item(&events[group.rows[i + j + TW_ROWS_AHEAD - TW_QUAD]]);
        }
#pragma GCC unroll 6
        for (size_t at = 0; at < TW_CODEC_COLUMNS / TW_QUAD; at++) {
            uint32_t(*columns)[TW_ARRAY_LEN(*codec->columns)] = &codec->columns[at * TW_QUAD];

            tw_transpose((const tw_quad *[]){ (tw_quad *)&columns[0][i], (tw_quad *)&columns[1][i],
                                              (tw_quad *)&columns[2][i],
                                              (tw_quad *)&columns[3][i] },
                         (tw_quad *[]){ rows[0] + at, rows[1] + at, rows[2] + at, rows[3] + at });
        }
    }
}

static bool are_valid(const struct decoding *decoding, struct tw_codec_group group)
{
    const struct tw_event *events = decoding->batch->events.items;
    const struct tw_event *first = &events[group.rows[0]];
    const bool is_complete = tw_event_has_duration(first);
    const bool is_real = first->kind == TW_EVENT_COUNTER && first->variant & TW_COUNTER_REAL;
    const unsigned texts = first->flags & (TW_EVENT_TEXT_TID | TW_EVENT_TEXT_PID);

    for (size_t i = 0; (is_complete || is_real || texts) && i < group.count; i++) {
        const struct tw_event *event = &events[group.rows[i]];

        if ((is_complete && (event->call.duration_ns < 0 ||
                             event->call.duration_ns > TW_TIME_MAX - event->ts_ns)) ||
            (is_real && !isfinite(event->counter.real)) ||
            (texts & TW_EVENT_TEXT_TID && (uint64_t)event->tid >= decoding->name_limit) ||
            (texts & TW_EVENT_TEXT_PID && (uint64_t)event->pid >= decoding->name_limit))
            return false;
    }
    return first->kind < TW_EVENT_KIND_COUNT;
}

TW_CLONED static void take_group(struct decoding *decoding, struct tw_codec_group group)
{
    take_columns(decoding, group.count);
    if (decoding->numbers.failed)
        return;
    fill_events(decoding, group);
    require(decoding, are_valid(decoding, group));
}

static void take_text(struct decoding *decoding, struct tw_decoder text)
{
    tw_names_decode(&decoding->batch->names, &text);
    decoding->name_limit = tw_names_limit(&decoding->batch->names);
    tw_buffer_add_str(&decoding->batch->fields, tw_decode_bytes(&text, tw_decoder_left(&text)));
    require(decoding, !text.failed);
}

/* False if memory ran out. */
static bool take_events(struct decoding *decoding, size_t count)
{
    struct tw_codec *codec = decoding->codec;
    struct tw_codec_group group = { 0 };

    if (!tw_array_reserve(&codec->shape_of, TW_PACK_ROOM(count)))
        return false;
    size_t shape_count = take_shapes(decoding, count);

    if (decoding->numbers.failed)
        return true;
    if (!tw_array_reserve(&decoding->batch->events, count) ||
        !tw_codec_sort_by_shape(codec, count, shape_count))
        return false;
    while (!decoding->numbers.failed && tw_codec_next_group(codec, &group))
        take_group(decoding, group);
    return true;
}

bool tw_codec_decode(struct tw_codec *codec, struct tw_str block, struct tw_batch *batch,
                     struct tw_error *err)
{
    struct tw_decoder in = tw_decoder_of(block);
    size_t count = tw_decode_below(&in, TW_MAX_BLOCK_EVENTS + 1);
    struct decoding decoding = { codec, batch, tw_decoder_of(tw_decode_sized(&in)) };

    tw_batch_clear(batch);
    if (tw_decode_below(&in, 2) && !decompress(codec, &in, err))
        return false;
    take_text(&decoding, in);
    if (!take_events(&decoding, count))
        return tw_fail_memory(err);
    if (!tw_batch_check(batch, err))
        return false;
    if (decoding.numbers.failed || decoding.fields_at != batch->fields.size)
        return fail_damaged(err);
    batch->events.count = count;
    return true;
}
