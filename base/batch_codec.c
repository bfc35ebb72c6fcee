/* A block is a byte that tells whether zstd was used, and then: the event count, the names, and
 * each column with its size. Columns hold varints:
 *
 *   SHAPE   the place of the event's shape in a small table, doubled; plus one if the shape is
 *           new there, in which case its words follow in DEFINITIONS
 *   TASK    the same for its tid, pid and comm
 *   TIME    the distance from the event before
 *   CPU     the CPU plus one
 *   NAMES, NUMBERS   the slots up to the last that is not zero; the shape holds both counts
 *   FIELDS  the size of the added fields and their bytes, if the shape says that there are any */
#include "base/batch_codec.h"

#include <math.h>
#include <zstd.h>

#include "base/hash.h"

enum column { SHAPE, TASK, DEFINITIONS, TIME, CPU, NAMES, NUMBERS, FIELDS, COLUMN_COUNT };
enum { TABLE_SIZE = 2048, TRIPLE_WORDS = 3, ZSTD_LEVEL = 1 };
enum { PLAIN, COMPRESSED };

#define MAX_BLOCK_BYTES TW_MIB(512)

/* Where each part of a shape lies in its last word. */
enum { VARIANT_AT = 8, FLAGS_AT = 16, NAMES_AT = 24, NUMBERS_AT = 26, HAS_FIELDS_AT = 29 };
enum { NAMED_BY_SLOT_AT = 30 }; /* The event's name is its first slot's, so no part of the shape. */

struct triple {
    uint64_t word[TRIPLE_WORDS];
};

struct tw_codec {
    struct triple shapes[TABLE_SIZE], tasks[TABLE_SIZE];
    struct tw_buffer columns[COLUMN_COUNT];
    struct tw_buffer plain;
    ZSTD_CCtx *compressor;
    ZSTD_DCtx *decompressor;
};

struct tw_codec *tw_codec_create(struct tw_error *err)
{
    return tw_alloc(1, sizeof(struct tw_codec), err);
}

void tw_codec_destroy(struct tw_codec *codec)
{
    if (!codec)
        return;
    for (size_t i = 0; i < COLUMN_COUNT; i++)
        tw_buffer_free(&codec->columns[i]);
    tw_buffer_free(&codec->plain);
    ZSTD_freeCCtx(codec->compressor);
    ZSTD_freeDCtx(codec->decompressor);
    free(codec);
}

static void reset_tables(struct tw_codec *codec)
{
    memset(codec->shapes, 0, sizeof codec->shapes);
    memset(codec->tasks, 0, sizeof codec->tasks);
}

static inline void put_triple(struct triple *table, struct triple value, uint8_t **column,
                              uint8_t **definitions)
{
    size_t at = tw_hash_pair(value.word[0] ^ value.word[2] << 32, value.word[1], TW_HASH_STABLE) %
                TABLE_SIZE;
    bool is_new = (table[at].word[0] ^ value.word[0]) | (table[at].word[1] ^ value.word[1]) |
                  (table[at].word[2] ^ value.word[2]);

    *column = tw_varint_put(*column, at * 2 + is_new);
    if (!is_new)
        return;
    table[at] = value;
    for (size_t i = 0; i < TRIPLE_WORDS; i++)
        *definitions = tw_varint_put(*definitions, value.word[i]);
}

static inline void put_event(struct tw_codec *codec, const struct tw_batch *batch,
                             const struct tw_event *event, uint8_t *to[COLUMN_COUNT])
{
    uint64_t names = TW_EVENT_NAME_SLOTS;
    uint64_t numbers = TW_EVENT_NUMBER_SLOTS;

    while (names && !event->slot.name[names - 1])
        names--;
    while (numbers && !event->slot.number[numbers - 1])
        numbers--;
    bool named_by_slot = event->name == event->slot.name[0];
    uint64_t form = event->kind | (uint64_t)named_by_slot << NAMED_BY_SLOT_AT |
                    (uint64_t)event->variant << VARIANT_AT | (uint64_t)event->flags << FLAGS_AT |
                    names << NAMES_AT | numbers << NUMBERS_AT |
                    (uint64_t)(event->fields_size > 0) << HAS_FIELDS_AT;
    struct triple shape = { { named_by_slot ? TW_NO_NAME : event->name, event->layout, form } };
    struct triple task = { { tw_zigzag(event->tid), tw_zigzag(event->pid), event->comm } };

    put_triple(codec->shapes, shape, &to[SHAPE], &to[DEFINITIONS]);
    put_triple(codec->tasks, task, &to[TASK], &to[DEFINITIONS]);
    to[CPU] = tw_varint_put(to[CPU], (uint64_t)(event->cpu + 1));
    for (size_t i = 0; i < names; i++)
        to[NAMES] = tw_varint_put(to[NAMES], event->slot.name[i]);
    for (size_t i = 0; i < numbers; i++)
        to[NUMBERS] = tw_varint_put(to[NUMBERS], tw_zigzag(event->slot.number[i]));
    if (event->fields_size)
        to[FIELDS] = mempcpy(tw_varint_put(to[FIELDS], event->fields_size),
                             batch->fields.data + event->fields_at, event->fields_size);
}

static bool fill_columns(struct tw_codec *codec, const struct tw_batch *batch)
{
    static const size_t varints_per_event[COLUMN_COUNT] = {
        [SHAPE] = 1,
        [TASK] = 1,
        [DEFINITIONS] = TRIPLE_WORDS + TRIPLE_WORDS,
        [TIME] = 1,
        [CPU] = 1,
        [NAMES] = TW_EVENT_NAME_SLOTS,
        [NUMBERS] = TW_EVENT_NUMBER_SLOTS,
        [FIELDS] = 1,
    };
    uint8_t *to[COLUMN_COUNT];
    int64_t last_ns = 0;

    for (size_t i = 0; i < COLUMN_COUNT; i++) {
        size_t most = batch->events.count * varints_per_event[i] * TW_VARINT_MAX_BYTES;

        tw_buffer_clear(&codec->columns[i]);
        to[i] = tw_buffer_room(&codec->columns[i], most + (i == FIELDS ? batch->fields.size : 0));
        if (!to[i])
            return false;
    }
    reset_tables(codec);
    for (size_t i = 0; i < batch->events.count; i++) {
        const struct tw_event *event = &batch->events.items[i];

        to[TIME] = tw_varint_put(to[TIME], (uint64_t)event->ts_ns - (uint64_t)last_ns);
        last_ns = event->ts_ns;
        put_event(codec, batch, event, to);
    }
    for (size_t i = 0; i < COLUMN_COUNT; i++)
        tw_buffer_wrote(&codec->columns[i], to[i]);
    return true;
}

static bool compress_into(struct tw_codec *codec, struct tw_buffer *block, struct tw_error *err)
{
    size_t most = ZSTD_compressBound(codec->plain.size);
    uint8_t *room = tw_buffer_room(block, most);

    if (!codec->compressor)
        codec->compressor = ZSTD_createCCtx();
    if (!room || !codec->compressor)
        return tw_fail_memory(err);
    size_t size = ZSTD_compressCCtx(codec->compressor, room, most, codec->plain.data,
                                    codec->plain.size, ZSTD_LEVEL);

    if (ZSTD_isError(size))
        return tw_fail(err, TW_ERR_MEMORY, "cannot compress events: %s", ZSTD_getErrorName(size));
    block->size += size;
    return true;
}

bool tw_codec_encode(struct tw_codec *codec, const struct tw_batch *batch, bool compress,
                     struct tw_buffer *block, struct tw_error *err)
{
    struct tw_buffer *plain = compress ? &codec->plain : block;

    if (!fill_columns(codec, batch))
        return tw_fail_memory(err);
    tw_buffer_clear(&codec->plain);
    tw_buffer_clear(block);
    tw_buffer_add_byte(block, compress ? COMPRESSED : PLAIN);
    tw_buffer_add_varint(plain, batch->events.count);
    tw_names_encode(&batch->names, plain);
    for (size_t i = 0; i < COLUMN_COUNT; i++)
        tw_buffer_add_sized(plain, tw_buffer_str(&codec->columns[i]));
    return tw_buffer_check(plain, err) && (!compress || compress_into(codec, block, err)) &&
           tw_buffer_check(block, err);
}

static bool fail_damaged(struct tw_error *err)
{
    return tw_fail(err, TW_ERR_CORRUPT, "a block of events is damaged");
}

static bool decompress(struct tw_codec *codec, struct tw_str frame, struct tw_error *err)
{
    unsigned long long size = ZSTD_getFrameContentSize(frame.data, frame.size);

    if (size > MAX_BLOCK_BYTES)
        return fail_damaged(err);
    tw_buffer_clear(&codec->plain);
    if (!codec->decompressor)
        codec->decompressor = ZSTD_createDCtx();
    if (!tw_buffer_room(&codec->plain, size) || !codec->decompressor)
        return tw_fail_memory(err);
    if (ZSTD_decompressDCtx(codec->decompressor, codec->plain.data, size, frame.data, frame.size) !=
        size)
        return fail_damaged(err);
    codec->plain.size = size;
    return true;
}

static inline const uint64_t *take_triple(struct triple *table, struct tw_decoder *column,
                                          struct tw_decoder *definitions)
{
    uint32_t code = tw_decode_below(column, (size_t)TABLE_SIZE * 2);

    for (size_t i = 0; code % 2 && i < TRIPLE_WORDS; i++)
        table[code / 2].word[i] = tw_decode_varint(definitions);
    return table[code / 2].word;
}

/* Analyses index tables by these, and subtract these times, without looking twice. */
static inline bool is_valid(const struct tw_event *event, size_t name_limit)
{
    if (event->kind >= TW_EVENT_KIND_COUNT || !tw_time_is_valid(event->ts_ns))
        return false;
    if (event->kind == TW_EVENT_CALL_COMPLETE &&
        (event->call.duration_ns < 0 || event->call.duration_ns > TW_TIME_MAX - event->ts_ns))
        return false;
    if (event->kind == TW_EVENT_COUNTER && event->variant == TW_COUNTER_REAL &&
        !isfinite(event->counter.real))
        return false;
    return event->name < name_limit && event->layout < name_limit && event->comm < name_limit &&
           (!(event->flags & TW_EVENT_TEXT_TID) || (uint64_t)event->tid < name_limit) &&
           (!(event->flags & TW_EVENT_TEXT_PID) || (uint64_t)event->pid < name_limit);
}

static inline bool take_event(struct tw_codec *codec, struct tw_decoder in[COLUMN_COUNT],
                              int64_t ts_ns, struct tw_batch *batch)
{
    const uint64_t *shape = take_triple(codec->shapes, &in[SHAPE], &in[DEFINITIONS]);
    const uint64_t *task = take_triple(codec->tasks, &in[TASK], &in[DEFINITIONS]);
    struct tw_event *event = tw_batch_add(batch, ts_ns, (tw_name)shape[0]);
    size_t name_limit = tw_names_limit(&batch->names);
    uint64_t form = shape[2];
    size_t names = form >> NAMES_AT & 3;
    size_t numbers = TW_MIN(form >> NUMBERS_AT & 7, TW_EVENT_NUMBER_SLOTS);

    event->layout = (tw_name)shape[1];
    event->kind = (uint8_t)form;
    event->variant = (uint8_t)(form >> VARIANT_AT);
    event->flags = (uint8_t)(form >> FLAGS_AT);
    event->tid = tw_unzigzag(task[0]);
    event->pid = tw_unzigzag(task[1]);
    event->comm = (tw_name)task[2];
    event->cpu = (int16_t)((int)tw_decode_below(&in[CPU], TW_MAX_CPUS + 1) - 1);
    for (size_t i = 0; i < names; i++)
        event->slot.name[i] = tw_decode_below(&in[NAMES], name_limit);
    if (form >> NAMED_BY_SLOT_AT & 1)
        event->name = event->slot.name[0];
    for (size_t i = 0; i < numbers; i++)
        event->slot.number[i] = tw_decode_signed(&in[NUMBERS]);
    if (form >> HAS_FIELDS_AT & 1) {
        struct tw_str fields = tw_decode_sized(&in[FIELDS]);

        event->fields_size = fields.size;
        tw_buffer_add_str(&batch->fields, fields);
    }
    return is_valid(event, name_limit);
}

bool tw_codec_decode(struct tw_codec *codec, struct tw_str block, struct tw_batch *batch,
                     struct tw_error *err)
{
    struct tw_decoder columns[COLUMN_COUNT];
    int64_t ts_ns = 0;

    if (tw_str_take_char(&block, COMPRESSED)) {
        if (!decompress(codec, block, err))
            return false;
        block = tw_buffer_str(&codec->plain);
    } else if (!tw_str_take_char(&block, PLAIN)) {
        return fail_damaged(err);
    }
    struct tw_decoder in = tw_decoder_of(block);
    uint32_t count = tw_decode_count(&in);

    tw_batch_clear(batch);
    tw_names_decode(&batch->names, &in);
    for (size_t i = 0; i < COLUMN_COUNT; i++)
        columns[i] = tw_decoder_of(tw_decode_sized(&in));
    bool valid = !in.failed && count <= tw_decoder_left(&columns[TIME]);

    reset_tables(codec);
    for (uint32_t i = 0; valid && i < count; i++) {
        ts_ns = tw_advance(ts_ns, tw_decode_varint(&columns[TIME]));
        valid = take_event(codec, columns, ts_ns, batch);
    }
    for (size_t i = 0; i < COLUMN_COUNT; i++)
        valid &= !columns[i].failed;
    return tw_batch_check(batch, err) && (valid || fail_damaged(err));
}
