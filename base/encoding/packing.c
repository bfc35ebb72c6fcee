#include "base/encoding/packing.h"

#include "base/assert.h"
#include "base/bits.h"
#include "base/vectors.h"

enum { WORD_BITS = 32, WIDTH_MASK = 0x3f, HAS_LOWEST = 0x40, HAS_UNIT = 0x80, ALL_ZEROS = 0 };

/* A unit is a power of two, perhaps times 125, since many traces count in microseconds. */
enum { COARSE = 0x80, COARSE_FACTOR = 125 };
#define COARSE_INVERSE UINT32_C(0x26e978d5) /* Multiplying by it divides a multiple exactly. */

enum { HEAD_BYTES = 2 + TW_VARINT_MAX_BYTES, MOST_WORDS = TW_PACK_NUMBERS / TW_PACK_COLUMNS };

typedef uint32_t columns __attribute__((vector_size(TW_PACK_COLUMNS * 4), aligned(1), may_alias));

struct form {
    uint32_t lowest;
    unsigned width, shift;
    bool is_coarse;
};

static inline bool are_coarse(const uint32_t *numbers, size_t count, uint32_t lowest)
{
    uint32_t highest = 0;

    for (size_t i = 0; i < count; i++)
        highest = TW_MAX(highest, (numbers[i] - lowest) * COARSE_INVERSE);
    return highest <= UINT32_MAX / COARSE_FACTOR;
}

/* The bits in which any differs from the first. Most columns have none, and are not read again. */
static inline uint32_t find_differing(const uint32_t *numbers, size_t count)
{
    const columns *at = (const columns *)numbers;
    const columns *end = at + count / TW_PACK_COLUMNS;
    const uint32_t first = numbers[0]; /* NOLINT(clang-analyzer-core.*): a pack is never empty. */
    columns differing = { 0 };
    uint32_t bits = 0;

    for (; end - at >= 4; at += 4)
        differing |= (at[0] ^ first) | (at[1] ^ first) | (at[2] ^ first) | (at[3] ^ first);
    for (; at < end; at++)
        differing |= *at ^ first;
    for (size_t column = 0; column < TW_PACK_COLUMNS; column++)
        bits |= differing[column];
    return bits;
}

static inline struct form choose_form(const uint32_t *numbers, size_t count)
{
    struct form form = { .lowest = numbers[0] };
    int32_t lowest = INT32_MAX, highest = INT32_MIN;
    uint32_t differing = find_differing(numbers, count);

    if (!differing)
        return form;
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++) {
        lowest = TW_MIN(lowest, (int32_t)numbers[i]);
        highest = TW_MAX(highest, (int32_t)numbers[i]);
    }
    form.lowest = (uint32_t)lowest;
    form.shift = (unsigned)__builtin_ctz(differing);
    uint32_t range = ((uint32_t)highest - form.lowest) >> form.shift;

    form.is_coarse = range % COARSE_FACTOR == 0 && are_coarse(numbers, count, form.lowest);
    form.width = WORD_BITS - (unsigned)__builtin_clz(range / (form.is_coarse ? COARSE_FACTOR : 1));
    return form;
}

static inline uint8_t *put_form(uint8_t *to, struct form form)
{
    bool has_unit = form.shift || form.is_coarse;

    *to++ = (uint8_t)(form.width | (form.lowest ? HAS_LOWEST : 0) | (has_unit ? HAS_UNIT : 0));
    if (form.lowest)
        to = tw_varint_put(to, tw_zigzag((int32_t)form.lowest));
    if (has_unit)
        *to++ = (uint8_t)(form.shift | (form.is_coarse ? COARSE : 0));
    return to;
}

static inline struct form take_form(struct tw_decoder *in)
{
    unsigned head = tw_decode_byte(in);
    uint32_t lowest = head & HAS_LOWEST ? (uint32_t)tw_decode_signed(in) : 0;
    unsigned unit = head & HAS_UNIT ? tw_decode_byte(in) : 0;

    if ((head & WIDTH_MASK) > WORD_BITS)
        tw_decoder_fail(in);
    return (struct form){ lowest, head & WIDTH_MASK, unit % WORD_BITS, unit & COARSE };
}

/* Appends to each column, from `bit` on. */
static inline void put_bits(columns *words, size_t bit, const columns *bits)
{
    columns *word = &words[bit / WORD_BITS];

    word[0] |= *bits << bit % WORD_BITS;
    word[1] = *bits >> 1 >> (WORD_BITS - 1 - bit % WORD_BITS);
}

/* It writes up to two words of each column past what it returns. */
static inline uint8_t *put_columns(uint8_t *to, const columns *numbers, size_t rounds,
                                   struct form form)
{
    const uint32_t inverse = form.is_coarse ? COARSE_INVERSE : 1;
    const columns *end = numbers + rounds;
    columns *words = (columns *)(void *)to;
    size_t bit = 0;

    words[0] = (columns){ 0 };
    /* Narrow numbers go two at a time. One multiplication still divides both. */
    for (; 2 * form.width <= WORD_BITS && end - numbers >= 2; numbers += 2, bit += 2 * form.width) {
        columns pairs = (((numbers[0] - form.lowest) >> form.shift) +
                         ((numbers[1] - form.lowest) >> form.shift << form.width)) *
                        inverse;

        put_bits(words, bit, &pairs);
    }
    for (; numbers < end; numbers++, bit += form.width) {
        columns units = ((*numbers - form.lowest) >> form.shift) * inverse;

        put_bits(words, bit, &units);
    }
    const columns rest = words[bit / WORD_BITS];
    struct tw_bit_writer writer = { .to = (uint8_t *)&words[bit / WORD_BITS] };

    for (size_t column = 0; bit % WORD_BITS && column < TW_PACK_COLUMNS; column++)
        tw_bits_put_short(&writer, rest[column], bit % WORD_BITS);
    return to + bit;
}

/* `bytes` may go on past the pack, which spares the last loads a slow path. */
static inline void take_columns(struct tw_str bytes, columns *numbers, size_t rounds,
                                struct form form)
{
    const uint32_t unit = (form.is_coarse ? COARSE_FACTOR : 1U) << form.shift;
    const uint32_t mask = UINT32_MAX >> (WORD_BITS - form.width);
    const size_t whole = rounds * form.width / WORD_BITS;
    const unsigned rest_bits = rounds * form.width % WORD_BITS;
    const struct tw_str rest = tw_str_skip(bytes, whole * sizeof(columns));
    columns words[MOST_WORDS + 2];

    memcpy(words, bytes.data, whole * sizeof *words);
    words[whole] = words[whole + 1] = (columns){ 0 };
    for (size_t column = 0; rest_bits && column < TW_PACK_COLUMNS; column++)
        words[whole][column] = (uint32_t)tw_bits_at(rest, column, rest_bits);
    for (size_t i = 0, bit = 0; i < rounds; i++, bit += form.width) {
        columns units = words[bit / WORD_BITS] >> bit % WORD_BITS |
                        words[bit / WORD_BITS + 1] << 1 << (WORD_BITS - 1 - bit % WORD_BITS);

        numbers[i] = (units & mask) * unit + form.lowest;
    }
}

TW_CLONED void tw_pack(uint32_t *numbers, size_t count, struct tw_buffer *out)
{
    const size_t room = TW_PACK_ROOM(count);
    uint8_t *to = tw_buffer_room(out, HEAD_BYTES + room * sizeof *numbers + 2 * sizeof(columns));

    TW_ASSERT(count > 0 && count <= TW_PACK_NUMBERS);
    if (!to)
        return;
    for (size_t i = count; i < room; i++)
        numbers[i] = numbers[0];
    struct form form = choose_form(numbers, room);

    to = put_form(to, form);
    if (form.width)
        to = put_columns(to, (const columns *)numbers, room / TW_PACK_COLUMNS, form);
    tw_buffer_wrote(out, to);
}

TW_CLONED void tw_unpack(struct tw_decoder *in, uint32_t *numbers, size_t count)
{
    const size_t rounds = TW_PACK_ROOM(count) / TW_PACK_COLUMNS;
    struct form form = take_form(in);
    struct tw_str bytes = tw_decode_bytes(in, rounds * form.width);

    if (in->failed)
        form = (struct form){ 0 };
    if (form.width) {
        take_columns(tw_str_between(bytes.data, (const char *)in->end), (columns *)numbers, rounds,
                     form);
        return;
    }
#pragma GCC unroll 4
    for (size_t i = 0; i < rounds; i++)
        ((columns *)numbers)[i] = (columns){ 0 } + form.lowest;
}

TW_CLONED void tw_pack_wide(const uint64_t *numbers, size_t count, struct tw_buffer *out)
{
    uint32_t lows[TW_PACK_NUMBERS], highs[TW_PACK_NUMBERS];
    uint64_t any = 0;

    for (size_t i = 0; i < count; i++) {
        lows[i] = (uint32_t)numbers[i];
        any |= numbers[i];
    }
    tw_pack(lows, count, out);
    if (any <= UINT32_MAX) {
        tw_buffer_add_byte(out, ALL_ZEROS);
        return;
    }
    for (size_t i = 0; i < count; i++)
        highs[i] = (uint32_t)(numbers[i] >> WORD_BITS);
    tw_pack(highs, count, out);
}

TW_CLONED void tw_unpack_wide(struct tw_decoder *in, uint64_t *numbers, size_t count)
{
    uint32_t lows[TW_PACK_NUMBERS], highs[TW_PACK_NUMBERS];

    tw_unpack(in, lows, count);
    /* NOLINTBEGIN(clang-analyzer-core.*): it does not follow stores of vectors. */
    for (size_t i = 0; i < count; i++)
        numbers[i] = lows[i];
    if (tw_decoder_left(in) && *in->at == ALL_ZEROS) {
        in->at++;
        return;
    }
    tw_unpack(in, highs, count);
    for (size_t i = 0; i < count; i++)
        numbers[i] |= (uint64_t)highs[i] << WORD_BITS;
    /* NOLINTEND(clang-analyzer-core.*) */
}
