#include "storage/summaries/elias_fano.h"

#include "base/vectors.h"

enum { COARSE_UNIT = 1000, WIDEST_PAIRED = 28 };

static unsigned low_bits_for(uint64_t span, size_t count)
{
    return count && span >= count ? 63 - (unsigned)__builtin_clzll(span / count) : 0;
}

static size_t high_bytes_for(uint64_t span, size_t count, unsigned low_bits)
{
    return tw_bits_size(count + (span >> low_bits), 1);
}

static inline uint64_t distance(int64_t from, int64_t to)
{
    return (uint64_t)to - (uint64_t)from;
}

static inline uint64_t in_units(uint64_t offset, bool is_coarse)
{
    return is_coarse ? offset / COARSE_UNIT : offset;
}

/* Fills `offsets` in coarse units, unless some value is not a whole number of them. */
static inline bool count_coarsely(const int64_t *values, size_t count, uint64_t *offsets)
{
    /* Multiplying by the inverse of 125 and rotating by 3 divides a multiple of 1000 exactly, and
     * gives more than any such quotient for all other numbers. */
    const uint64_t inverse = UINT64_C(0x1cac083126e978d5);

#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++) {
        uint64_t product = distance(values[0], values[i]) * inverse;

        offsets[i] = product >> 3 | product << 61;
        if (offsets[i] > UINT64_MAX / COARSE_UNIT)
            return false;
    }
    return true;
}

static inline void put_lows(const uint64_t *offsets, size_t count, unsigned bits, uint8_t *to)
{
    const uint64_t mask = (UINT64_C(1) << bits) - 1;
    struct tw_bit_writer writer = { .to = to };
    size_t i = 0;

    for (; bits <= WIDEST_PAIRED && i + 1 < count; i += 2)
        tw_bits_put_short(&writer, (offsets[i] & mask) | offsets[i + 1] << bits, 2 * bits);
    for (; i < count; i++)
        tw_bits_put(&writer, offsets[i], bits);
}

/* It first sets a byte for each bit, since no such store has to wait for the one before. */
static inline void put_highs(const uint64_t *offsets, size_t count, unsigned low_bits, uint8_t *to,
                             size_t size)
{
    char flags[3 * TW_ELIAS_FANO_VALUES + TW_WORD_BYTES];

    memset(flags, 0, size * 8);
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++)
        flags[(offsets[i] >> low_bits) + i] = 1;
    for (size_t i = 0; i < size; i++)
        to[i] = (uint8_t)(tw_load64(flags + i * 8) * UINT64_C(0x0102040810204080) >> 56);
}

TW_CLONED void tw_elias_fano_encode(const int64_t *values, size_t count, struct tw_buffer *out)
{
    uint64_t offsets[TW_ELIAS_FANO_VALUES];
    const bool is_coarse = count_coarsely(values, count, offsets);

    for (size_t i = 0; !is_coarse && i < count; i++)
        offsets[i] = distance(values[0], values[i]);
    uint64_t span = in_units(distance(values[0], values[count - 1]), is_coarse);
    unsigned low_bits = low_bits_for(span, count);
    size_t low_bytes = tw_bits_size(count, low_bits);
    size_t high_bytes = high_bytes_for(span, count, low_bits);

    tw_buffer_add_signed(out, values[0]);
    tw_buffer_add_varint(out, span << 1 | is_coarse);
    uint8_t *room = tw_buffer_room(out, low_bytes + high_bytes + TW_WORD_BYTES);

    if (!room)
        return;
    put_lows(offsets, count, low_bits, room);
    put_highs(offsets, count, low_bits, room + low_bytes, high_bytes);
    out->size += low_bytes + high_bytes;
}

void tw_elias_fano_open(struct tw_elias_fano *list, struct tw_decoder *in, size_t count)
{
    int64_t first = tw_decode_signed(in);
    uint64_t head = tw_decode_varint(in);
    uint64_t span = head >> 1;

    *list = (struct tw_elias_fano){ .value = first,
                                    .count = count,
                                    .first = first,
                                    .unit = head & 1 ? COARSE_UNIT : 1,
                                    .low_bits = low_bits_for(span, count) };
    list->lows = tw_decode_bytes(in, tw_bits_size(count, list->low_bits));
    list->highs = tw_decode_bytes(in, high_bytes_for(span, count, list->low_bits));
    list->word = tw_bits_word(list->highs, 0) & ~UINT64_C(1);
}

/* The index of the last value in the present word. */
static inline size_t last_in_word(const struct tw_elias_fano *list)
{
    /* Counts the bits by hand: __builtin_popcountll() is a library call on baseline x86-64. */
    uint64_t ones = list->word - (list->word >> 1 & UINT64_C(0x5555555555555555));

    ones = (ones & UINT64_C(0x3333333333333333)) + (ones >> 2 & UINT64_C(0x3333333333333333));
    ones = (ones + (ones >> 4)) & UINT64_C(0x0f0f0f0f0f0f0f0f);
    return list->index + (ones * UINT64_C(0x0101010101010101) >> 56);
}

/* Skips to the next word of `highs`, without updating `value`. False at the last word. */
static inline bool pass_word(struct tw_elias_fano *list, size_t last)
{
    if ((list->word_at + 1) * TW_WORD_BYTES >= list->highs.size)
        return false;
    list->index = last;
    list->word = tw_bits_word(list->highs, ++list->word_at * TW_WORD_BYTES);
    return true;
}

void tw_elias_fano_move_to(struct tw_elias_fano *list, size_t index)
{
    size_t last;

    if (index == list->index)
        return;
    while ((last = last_in_word(list)) < index && pass_word(list, last))
        continue;
    for (; list->index + 1 < index; list->index++)
        list->word &= list->word - 1;
    tw_elias_fano_take(list);
}

/* `word` must have a bit left. */
static inline uint64_t next_high_part(const struct tw_elias_fano *list)
{
    return list->word_at * TW_WORD_BITS + (size_t)__builtin_ctzll(list->word) - (list->index + 1);
}

/* The zeros before a bit are the high part of its value. So a word, or a bit, can be passed if the
 * zeros up to its end are fewer than the limit's high part. */
void tw_elias_fano_move_past(struct tw_elias_fano *list, int64_t limit)
{
    size_t last;

    if (list->value > limit)
        return;
    uint64_t high = in_units(distance(list->first, limit), list->unit > 1) >> list->low_bits;

    while ((last = last_in_word(list)) + 1 < list->count &&
           (list->word_at + 1) * TW_WORD_BITS - (last + 1) < high && pass_word(list, last))
        continue;
    for (; list->word && list->index + 2 < list->count && next_high_part(list) < high;
         list->index++)
        list->word &= list->word - 1;
    while (list->value <= limit && list->index + 1 < list->count)
        tw_elias_fano_step(list);
}
