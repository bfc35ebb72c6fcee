#include "storage/ascending.h"

#include "base/hash.h"

enum { COARSE_UNIT = 1000, WORD_BITS = 64, WORD_BYTES = 8 };

static unsigned low_bits_for(uint64_t span, size_t count)
{
    return count && span >= count ? 63 - (unsigned)__builtin_clzll(span / count) : 0;
}

static size_t high_bytes_for(uint64_t span, size_t count, unsigned low_bits)
{
    return tw_bits_size(count + (span >> low_bits), 1);
}

/* Writes whole words, so it needs a word of room beyond the last bit. */
struct bit_writer {
    uint8_t *to;
    uint64_t word;
    unsigned used;
};

static inline void store_word(uint8_t *to, uint64_t word)
{
    word = htole64(word);
    memcpy(to, &word, WORD_BYTES);
}

static inline void put_bits(struct bit_writer *writer, uint64_t value, unsigned bits)
{
    value &= (UINT64_C(1) << bits) - 1;
    writer->word |= value << writer->used;
    writer->used += bits;
    if (writer->used < WORD_BITS)
        return;
    store_word(writer->to, writer->word);
    writer->to += WORD_BYTES;
    writer->used -= WORD_BITS;
    writer->word = value >> (bits - writer->used);
}

void tw_bits_encode(const int64_t *values, size_t count, unsigned bits, struct tw_buffer *out)
{
    size_t size = tw_bits_size(count, bits);
    struct bit_writer writer = { .to = tw_buffer_room(out, size + WORD_BYTES) };

    if (!writer.to)
        return;
    for (size_t i = 0; i < count; i++)
        put_bits(&writer, (uint64_t)values[i], bits);
    store_word(writer.to, writer.word);
    out->size += size;
}

static inline uint64_t distance(int64_t from, int64_t to)
{
    return (uint64_t)to - (uint64_t)from;
}

static inline uint64_t in_units(uint64_t offset, bool is_coarse)
{
    return is_coarse ? offset / COARSE_UNIT : offset;
}

void tw_ascending_encode(const int64_t *values, size_t count, struct tw_buffer *out)
{
    int64_t first = values[0];
    size_t coarse = 0;

    while (coarse < count && distance(first, values[coarse]) % COARSE_UNIT == 0)
        coarse++;
    bool is_coarse = coarse == count;
    uint64_t span = in_units(distance(first, values[count - 1]), is_coarse);
    unsigned low_bits = low_bits_for(span, count);
    size_t low_bytes = tw_bits_size(count, low_bits);
    size_t high_bytes = high_bytes_for(span, count, low_bits);

    tw_buffer_add_signed(out, first);
    tw_buffer_add_varint(out, span << 1 | is_coarse);
    uint8_t *room = tw_buffer_room(out, low_bytes + high_bytes + (size_t)2 * WORD_BYTES);

    if (!room)
        return;
    /* The high bits are gathered a word further on, out of the way of the last low word. */
    struct bit_writer lows = { .to = room };
    uint8_t *highs = memset(room + low_bytes + WORD_BYTES, 0, high_bytes + WORD_BYTES);
    size_t word_at = 0;
    uint64_t word = 0;

    for (size_t i = 0; i < count; i++) {
        uint64_t offset = in_units(distance(first, values[i]), is_coarse);
        size_t bit = (offset >> low_bits) + i;

        put_bits(&lows, offset, low_bits);
        word = (bit / WORD_BITS == word_at ? word : 0) | UINT64_C(1) << bit % WORD_BITS;
        word_at = bit / WORD_BITS;
        store_word(highs + word_at * WORD_BYTES, word);
    }
    store_word(lows.to, lows.word);
    memmove(room + low_bytes, highs, high_bytes);
    out->size += low_bytes + high_bytes;
}

/* Bytes past the end read as zeros. */
static inline uint64_t load_word(struct tw_str bytes, size_t at)
{
    char rest[WORD_BYTES] = { 0 };

    if (at + WORD_BYTES <= bytes.size)
        return tw_load64(bytes.data + at);
    if (at < bytes.size)
        memcpy(rest, bytes.data + at, bytes.size - at);
    return tw_load64(rest);
}

static inline uint64_t bits_at(struct tw_str bytes, size_t index, unsigned bits)
{
    size_t bit = index * bits;
    uint64_t word = load_word(bytes, bit / 8) >> bit % 8;

    if (TW_UNLIKELY(bits + bit % 8 > WORD_BITS))
        word |= load_word(bytes, bit / 8 + WORD_BYTES) << (WORD_BITS - bit % 8);
    return word & ((UINT64_C(1) << bits) - 1);
}

uint64_t tw_bits_at(struct tw_str bytes, size_t index, unsigned bits)
{
    return bits_at(bytes, index, bits);
}

void tw_ascending_open(struct tw_ascending *list, struct tw_decoder *in, size_t count)
{
    int64_t first = tw_decode_signed(in);
    uint64_t head = tw_decode_varint(in);
    uint64_t span = head >> 1;

    *list = (struct tw_ascending){ .value = first,
                                   .count = count,
                                   .first = first,
                                   .unit = head & 1 ? COARSE_UNIT : 1,
                                   .low_bits = low_bits_for(span, count) };
    list->lows = tw_decode_bytes(in, tw_bits_size(count, list->low_bits));
    list->highs = tw_decode_bytes(in, high_bytes_for(span, count, list->low_bits));
}

/* The high bits of the present value's word that come after its own. */
static inline uint64_t rest_of_word(const struct tw_ascending *list)
{
    return load_word(list->highs, list->bit / WORD_BITS * WORD_BYTES) &
           ~UINT64_C(1) << list->bit % WORD_BITS;
}

static inline void stand_on(struct tw_ascending *list, size_t index, size_t bit)
{
    uint64_t offset =
        (uint64_t)(bit - index) << list->low_bits | bits_at(list->lows, index, list->low_bits);

    list->index = index;
    list->bit = bit;
    list->value = tw_advance(list->first, offset * list->unit);
}

void tw_ascending_move_to(struct tw_ascending *list, size_t index)
{
    if (index == list->index)
        return;
    size_t passing = index - list->index - 1;
    size_t word_at = list->bit / WORD_BITS;
    uint64_t word = rest_of_word(list);

    while (!word || passing) {
        size_t ones = word ? (size_t)__builtin_popcountll(word) : 0;

        if (ones > passing || word_at * WORD_BYTES >= list->highs.size)
            break;
        passing -= ones;
        word = load_word(list->highs, ++word_at * WORD_BYTES);
    }
    for (; word && passing; passing--)
        word &= word - 1;
    stand_on(list, index, word_at * WORD_BITS + (word ? (size_t)__builtin_ctzll(word) : 0));
}

/* Moves to the last value of the last word whose values are all within `limit`, if there is one.
 * The zeros before a bit are the high part of its value. */
static void pass_whole_words(struct tw_ascending *list, int64_t limit)
{
    uint64_t high = in_units(distance(list->first, limit), list->unit > 1) >> list->low_bits;
    size_t index = list->index;
    size_t bit = list->bit;
    uint64_t word = rest_of_word(list);

    for (size_t word_at = bit / WORD_BITS; word_at * WORD_BYTES < list->highs.size;) {
        size_t last = index + (size_t)__builtin_popcountll(word);

        if (last >= list->count || (word_at + 1) * WORD_BITS - (last + 1) >= high)
            break;
        if (word)
            bit = word_at * WORD_BITS + 63 - (size_t)__builtin_clzll(word);
        index = last;
        word = load_word(list->highs, ++word_at * WORD_BYTES);
    }
    if (index != list->index)
        stand_on(list, index, bit);
}

void tw_ascending_move_past(struct tw_ascending *list, int64_t limit)
{
    if (list->value > limit)
        return;
    pass_whole_words(list, limit);
    while (list->value <= limit && list->index + 1 < list->count)
        tw_ascending_move_to(list, list->index + 1);
}
