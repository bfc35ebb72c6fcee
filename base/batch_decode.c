/* Analyses index tables by what is decoded here, and subtract its times, without looking twice. */
#include <math.h>

#include "base/batch_codec_format.h"

#define MAX_TEXT_BYTES TW_MIB(512)

enum { ROWS_AHEAD = 12 };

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

/* It has no more entries than the block has events. False if memory ran out. */
static bool take_dictionary(struct tw_dictionary *dictionary, struct tw_decoder *in, size_t events)
{
    size_t count = tw_decode_below(in, events + 1);

    if (!tw_array_reserve(&dictionary->entries, count))
        return false;
    dictionary->entries.count = count;
    for (size_t i = 0; i < count; i++) {
        for (size_t word = 0; word < 3; word++)
            dictionary->entries.items[i].word[word] = tw_decode_signed(in);
    }
    return true;
}

static void require(struct decoding *decoding, bool holds)
{
    if (!holds)
        tw_decoder_fail(&decoding->numbers);
}

static void take_sequence(struct decoding *decoding, size_t count)
{
    struct tw_codec *codec = decoding->codec;
    const size_t shape_count = codec->shapes.entries.count;
    int64_t ts_ns = tw_decode_signed(&decoding->numbers);
    int64_t shapes[TW_PACK_NUMBERS];

    for (size_t first = 0; first < count && !decoding->numbers.failed; first += TW_PACK_NUMBERS) {
        size_t size = TW_MIN(count - first, TW_PACK_NUMBERS);
        int64_t *times = codec->time_of.items + first;

        tw_unpack(&decoding->numbers, shapes, size);
        tw_unpack(&decoding->numbers, times, size);
        for (size_t i = 0; i < size; i++) {
            times[i] = ts_ns = tw_advance(ts_ns, (uint64_t)times[i]);
            codec->shape_of.items[first + i] = (uint32_t)shapes[i];
            require(decoding, (uint64_t)shapes[i] < shape_count && tw_time_is_valid(ts_ns));
        }
    }
}

static inline void set_cell(struct decoding *decoding, struct tw_event *event, unsigned column,
                            int64_t cell)
{
    if (column < TW_COLUMN_NUMBER) {
        require(decoding, (uint64_t)cell < decoding->name_limit);
        event->slot.name[column] = (tw_name)cell;
    } else if (column < TW_COLUMN_CPU) {
        event->slot.number[column - TW_COLUMN_NUMBER] = cell;
    } else if (column == TW_COLUMN_CPU) {
        require(decoding, cell >= TW_NO_CPU && cell < TW_MAX_CPUS);
        event->cpu = (int16_t)cell;
    } else {
        event->fields_size = (uint32_t)cell;
    }
}

/* What all events of a group have in common. */
static struct tw_event take_model(struct decoding *decoding, const struct tw_triple *shape,
                                  unsigned varying)
{
    struct tw_event model;

    memset(&model, 0, sizeof model);
    model.name = (tw_name)shape->word[0];
    model.layout = (tw_name)shape->word[1];
    model.kind = (uint8_t)shape->word[2];
    model.variant = (uint8_t)(shape->word[2] >> TW_SHAPE_VARIANT_AT);
    model.flags = (uint8_t)(shape->word[2] >> TW_SHAPE_FLAGS_AT);
    require(decoding, model.kind < TW_EVENT_KIND_COUNT && model.name < decoding->name_limit &&
                          model.layout < decoding->name_limit);
    for (unsigned column = 0; column < TW_CODEC_COLUMNS; column++) {
        if (!(varying >> column & 1))
            set_cell(decoding, &model, column, tw_decode_signed(&decoding->numbers));
    }
    return model;
}

static void begin_events(struct decoding *decoding, struct tw_codec_group group,
                         const struct tw_event *model)
{
    const struct tw_dictionary tasks = decoding->codec->tasks;
    const int64_t *time_of = decoding->codec->time_of.items;
    struct tw_event *events = decoding->batch->events.items;
    int64_t numbers[TW_PACK_NUMBERS];

    tw_unpack(&decoding->numbers, numbers, group.count);
    for (size_t i = 0; i < group.count; i++) {
        struct tw_event *event = &events[group.rows[i]];

        tw_event_prefetch(&events[group.rows[TW_MIN(i + ROWS_AHEAD, group.count - 1)]]);
        if (TW_UNLIKELY((uint64_t)numbers[i] >= tasks.entries.count)) {
            tw_decoder_fail(&decoding->numbers);
            return;
        }
        const int64_t *task = tasks.entries.items[numbers[i]].word;

        *event = *model;
        event->ts_ns = time_of[group.rows[i]];
        event->tid = task[0];
        event->pid = task[1];
        event->comm = (tw_name)task[2];
    }
}

static bool are_valid(const struct decoding *decoding, struct tw_codec_group group,
                      const struct tw_event *model)
{
    const bool is_complete = model->kind == TW_EVENT_CALL_COMPLETE;
    const bool is_real = model->kind == TW_EVENT_COUNTER && model->variant == TW_COUNTER_REAL;
    const unsigned texts = model->flags & (TW_EVENT_TEXT_TID | TW_EVENT_TEXT_PID);

    for (size_t i = 0; (is_complete || is_real || texts) && i < group.count; i++) {
        const struct tw_event *event = &decoding->batch->events.items[group.rows[i]];

        if ((is_complete && (event->call.duration_ns < 0 ||
                             event->call.duration_ns > TW_TIME_MAX - event->ts_ns)) ||
            (is_real && !isfinite(event->counter.real)) ||
            (texts & TW_EVENT_TEXT_TID && (uint64_t)event->tid >= decoding->name_limit) ||
            (texts & TW_EVENT_TEXT_PID && (uint64_t)event->pid >= decoding->name_limit))
            return false;
    }
    return true;
}

static void take_group(struct decoding *decoding, struct tw_codec_group group)
{
    struct tw_event *events = decoding->batch->events.items;
    unsigned varying = tw_decode_below(&decoding->numbers, 1U << TW_CODEC_COLUMNS);
    const struct tw_event model = take_model(decoding, group.shape, varying);
    bool named_by_slot = group.shape->word[2] >> TW_SHAPE_NAMED_BY_SLOT_AT & 1;
    bool has_fields = model.fields_size || varying >> TW_COLUMN_FIELDS_SIZE & 1;
    int64_t cells[TW_PACK_NUMBERS];

    begin_events(decoding, group, &model);
    if (decoding->numbers.failed)
        return;
#pragma GCC unroll 16
    for (unsigned column = 0; column < TW_CODEC_COLUMNS; column++) {
        if (!(varying >> column & 1))
            continue;
        tw_unpack(&decoding->numbers, cells, group.count);
        for (size_t i = 0; i < group.count; i++)
            set_cell(decoding, &events[group.rows[i]], column, cells[i]);
    }
    for (size_t i = 0; named_by_slot && i < group.count; i++)
        events[group.rows[i]].name = events[group.rows[i]].slot.name[0];
    for (size_t i = 0; has_fields && i < group.count; i++) {
        events[group.rows[i]].fields_at = (uint32_t)decoding->fields_at;
        decoding->fields_at += events[group.rows[i]].fields_size;
    }
    require(decoding, are_valid(decoding, group, &model));
}

/* False if memory ran out. */
static bool take_text(struct decoding *decoding, struct tw_decoder text, size_t count)
{
    struct tw_codec *codec = decoding->codec;

    tw_names_decode(&decoding->batch->names, &text);
    decoding->name_limit = tw_names_limit(&decoding->batch->names);
    if (!take_dictionary(&codec->shapes, &text, count) ||
        !take_dictionary(&codec->tasks, &text, count))
        return false;
    for (size_t i = 0; i < codec->tasks.entries.count; i++)
        require(decoding, (uint64_t)codec->tasks.entries.items[i].word[2] < decoding->name_limit);
    tw_buffer_add_str(&decoding->batch->fields, tw_decode_bytes(&text, tw_decoder_left(&text)));
    require(decoding, !text.failed);
    return true;
}

/* False if memory ran out. */
static bool take_events(struct decoding *decoding, size_t count)
{
    struct tw_codec *codec = decoding->codec;
    struct tw_codec_group group = { 0 };

    if (!tw_array_reserve(&codec->shape_of, count) || !tw_array_reserve(&codec->time_of, count))
        return false;
    take_sequence(decoding, count);
    if (decoding->numbers.failed)
        return true;
    if (!tw_array_reserve(&decoding->batch->events, count) || !tw_codec_sort_by_shape(codec, count))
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
    if (!take_text(&decoding, in, count) || !take_events(&decoding, count))
        return tw_fail_memory(err);
    if (!tw_batch_check(batch, err))
        return false;
    if (decoding.numbers.failed || decoding.fields_at != batch->fields.size)
        return fail_damaged(err);
    batch->events.count = count;
    return true;
}
