#include "base/batch_codec_format.h"
#include "base/hash.h"

enum { ZSTD_LEVEL = 1 };

/* Empties the dictionary, and leaves it room for a new entry from each of `count` events. */
static bool begin_dictionary(struct tw_dictionary *dictionary, size_t count)
{
    size_t slot_count = 2;

    while (slot_count < count + count / 2)
        slot_count *= 2;
    dictionary->entries.count = dictionary->slots.count = 0;
    return tw_array_reserve(&dictionary->entries, count) &&
           tw_array_extend(&dictionary->slots, slot_count);
}

static inline uint32_t number_of(struct tw_dictionary *dictionary, int64_t first, int64_t second,
                                 int64_t third, uint64_t seed)
{
    struct tw_triple *entries = dictionary->entries.items;
    size_t at = tw_hash_pair((uint64_t)first ^ (uint64_t)third << 32, (uint64_t)second, seed);

    for (;; at++) {
        uint32_t *slot = &dictionary->slots.items[at & (dictionary->slots.count - 1)];

        if (TW_UNLIKELY(!*slot)) {
            entries[dictionary->entries.count++] = (struct tw_triple){ { first, second, third } };
            *slot = (uint32_t)dictionary->entries.count;
        }
        const int64_t *known = entries[*slot - 1].word;

        if (known[0] == first && known[1] == second && known[2] == third)
            return *slot - 1;
    }
}

static void put_dictionary(const struct tw_dictionary *dictionary, struct tw_buffer *out)
{
    tw_buffer_add_varint(out, dictionary->entries.count);
    for (size_t i = 0; i < dictionary->entries.count; i++) {
        for (size_t word = 0; word < 3; word++)
            tw_buffer_add_signed(out, dictionary->entries.items[i].word[word]);
    }
}

/* Numbers the shapes and tasks of a pack of events from `first` on, and writes what follows the
 * batch's own order. */
static void put_sequence(struct tw_codec *codec, const struct tw_event *events, size_t first,
                         size_t count)
{
    /* Copies, which no store through a pointer can change. */
    struct tw_dictionary shapes = codec->shapes, tasks = codec->tasks;
    const uint64_t seed = tw_hash_table_seed;
    int64_t last_ns = events[first ? first - 1 : 0].ts_ns;
    int64_t numbers[TW_PACK_NUMBERS], distances[TW_PACK_NUMBERS];

    for (size_t i = 0; i < count; i++) {
        const struct tw_event *event = &events[first + i];
        bool named_by_slot = event->name == event->slot.name[0];
        int64_t form = event->kind | event->variant << TW_SHAPE_VARIANT_AT |
                       event->flags << TW_SHAPE_FLAGS_AT |
                       named_by_slot << TW_SHAPE_NAMED_BY_SLOT_AT;

        numbers[i] = codec->shape_of.items[first + i] =
            number_of(&shapes, event->name * !named_by_slot, event->layout, form, seed);
        codec->task_of.items[first + i] =
            number_of(&tasks, event->tid, event->pid, event->comm, seed);
        distances[i] = (int64_t)((uint64_t)event->ts_ns - (uint64_t)last_ns);
        last_ns = event->ts_ns;
    }
    codec->shapes = shapes;
    codec->tasks = tasks;
    tw_pack(numbers, count, &codec->numbers);
    tw_pack(distances, count, &codec->numbers);
}

static inline int64_t cell_of(const struct tw_event *event, unsigned column)
{
    if (column < TW_COLUMN_NUMBER)
        return event->slot.name[column];
    if (column < TW_COLUMN_CPU)
        return event->slot.number[column - TW_COLUMN_NUMBER];
    return column == TW_COLUMN_CPU ? event->cpu : event->fields_size;
}

/* One bit for each column in which the events differ. They are compared whole, as vectors. */
static unsigned varying_columns(const struct tw_event *events, struct tw_codec_group group)
{
    typedef uint64_t piece __attribute__((vector_size(16), may_alias));
    enum { PIECES = sizeof *events / sizeof(piece) };
    const piece *first = (const piece *)&events[group.rows[0]];
    piece differences[PIECES] = { 0 };
    struct tw_event differing;
    unsigned varying = 0;

    for (size_t i = 1; i < group.count; i++) {
#pragma GCC unroll 8
        for (size_t at = 0; at < PIECES; at++)
            differences[at] |= first[at] ^ ((const piece *)&events[group.rows[i]])[at];
    }
    memcpy(&differing, differences, sizeof differing);
    for (unsigned column = 0; column < TW_CODEC_COLUMNS; column++)
        varying |= (unsigned)(cell_of(&differing, column) != 0) << column;
    return varying;
}

static void put_group(struct tw_codec *codec, const struct tw_batch *batch,
                      struct tw_codec_group group)
{
    const struct tw_event *events = batch->events.items;
    const struct tw_event *first = &events[group.rows[0]];
    unsigned varying = varying_columns(events, group);
    int64_t cells[TW_PACK_NUMBERS];

    tw_buffer_add_varint(&codec->numbers, varying);
    for (unsigned column = 0; column < TW_CODEC_COLUMNS; column++) {
        if (!(varying >> column & 1))
            tw_buffer_add_signed(&codec->numbers, cell_of(first, column));
    }
#pragma GCC unroll 4
    for (size_t i = 0; i < group.count; i++)
        cells[i] = codec->task_of.items[group.rows[i]];
    tw_pack(cells, group.count, &codec->numbers);
#pragma GCC unroll 16
    for (unsigned column = 0; column < TW_CODEC_COLUMNS; column++) {
        if (!(varying >> column & 1))
            continue;
        for (size_t i = 0; i < group.count; i++)
            cells[i] = cell_of(&events[group.rows[i]], column);
        tw_pack(cells, group.count, &codec->numbers);
    }
    if (!first->fields_size && !(varying >> TW_COLUMN_FIELDS_SIZE & 1))
        return;
    for (size_t i = 0; i < group.count; i++) {
        const struct tw_event *event = &events[group.rows[i]];

        if (event->fields_size)
            tw_buffer_add(&codec->text, batch->fields.data + event->fields_at, event->fields_size);
    }
}

/* Fills the codec's `numbers` and `text`. False if memory ran out. */
static bool put_events(struct tw_codec *codec, const struct tw_batch *batch)
{
    size_t count = batch->events.count;

    if (!begin_dictionary(&codec->shapes, count) || !begin_dictionary(&codec->tasks, count) ||
        !tw_array_reserve(&codec->shape_of, count) || !tw_array_reserve(&codec->task_of, count))
        return false;
    tw_buffer_clear(&codec->numbers);
    tw_buffer_clear(&codec->text);
    tw_buffer_add_signed(&codec->numbers, count ? batch->events.items[0].ts_ns : 0);
    for (size_t first = 0; first < count; first += TW_PACK_NUMBERS)
        put_sequence(codec, batch->events.items, first, TW_MIN(count - first, TW_PACK_NUMBERS));
    tw_names_encode(&batch->names, &codec->text);
    put_dictionary(&codec->shapes, &codec->text);
    put_dictionary(&codec->tasks, &codec->text);
    if (!tw_codec_sort_by_shape(codec, count))
        return false;
    for (struct tw_codec_group group = { 0 }; tw_codec_next_group(codec, &group);)
        put_group(codec, batch, group);
    tw_pack_end(&codec->numbers);
    return !codec->numbers.failed && !codec->text.failed;
}

static bool compress_text(struct tw_codec *codec, struct tw_buffer *block, struct tw_error *err)
{
    size_t most = ZSTD_compressBound(codec->text.size);
    uint8_t *room = tw_buffer_room(block, most);

    if (!codec->compressor)
        codec->compressor = ZSTD_createCCtx();
    if (!room || !codec->compressor)
        return tw_fail_memory(err);
    size_t size = ZSTD_compressCCtx(codec->compressor, room, most, codec->text.data,
                                    codec->text.size, ZSTD_LEVEL);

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
    return (!compress || compress_text(codec, block, err)) && tw_buffer_check(block, err);
}
