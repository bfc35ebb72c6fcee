#include "storage/ascending.h"

enum { COARSE_UNIT = 1000 };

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

static bool are_coarse(const int64_t *values, size_t count)
{
    for (size_t i = 1; i < count; i++) {
        if (distance(values[0], values[i]) % COARSE_UNIT)
            return false;
    }
    return true;
}

void tw_ascending_encode(const int64_t *values, size_t count, struct tw_buffer *out)
{
    int64_t first = values[0];
    bool is_coarse = are_coarse(values, count);
    uint64_t span = in_units(distance(first, values[count - 1]), is_coarse);
    unsigned low_bits = low_bits_for(span, count);
    size_t low_bytes = tw_bits_size(count, low_bits);
    size_t high_bytes = high_bytes_for(span, count, low_bits);

    tw_buffer_add_signed(out, first);
    tw_buffer_add_varint(out, span << 1 | is_coarse);
    uint8_t *room = tw_buffer_room(out, low_bytes + high_bytes + (size_t)2 * TW_WORD_BYTES);

    if (!room)
        return;
    /* The high bits are gathered a word further on, out of the way of the last low word. */
    struct tw_bit_writer lows = { .to = room };
    uint8_t *highs = memset(room + low_bytes + TW_WORD_BYTES, 0, high_bytes);
    size_t last_bit = 0;
    uint64_t word = 0;

    for (size_t i = 0; i < count; i++) {
        uint64_t offset = in_units(distance(first, values[i]), is_coarse);
        size_t bit = (offset >> low_bits) + i;

        tw_bits_put(&lows, offset, low_bits);
        word &= 0 - (uint64_t)((bit ^ last_bit) < TW_WORD_BITS); /* A new word starts empty. */
        word |= UINT64_C(1) << bit % TW_WORD_BITS;
        tw_store64(highs + bit / TW_WORD_BITS * TW_WORD_BYTES, word);
        last_bit = bit;
    }
    memmove(room + low_bytes, highs, high_bytes);
    out->size += low_bytes + high_bytes;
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
    list->word = tw_bits_word(list->highs, 0) & ~UINT64_C(1);
}

/* The index of the last value in the present word. */
static inline size_t last_in_word(const struct tw_ascending *list)
{
    /* The builtin is a call, unless the compiler may assume a recent processor. */
    uint64_t ones = list->word - (list->word >> 1 & UINT64_C(0x5555555555555555));

    ones = (ones & UINT64_C(0x3333333333333333)) + (ones >> 2 & UINT64_C(0x3333333333333333));
    ones = (ones + (ones >> 4)) & UINT64_C(0x0f0f0f0f0f0f0f0f);
    return list->index + (ones * UINT64_C(0x0101010101010101) >> 56);
}

/* Leaves `value` behind. False at the last word. */
static inline bool pass_word(struct tw_ascending *list, size_t last)
{
    if ((list->word_at + 1) * TW_WORD_BYTES >= list->highs.size)
        return false;
    list->index = last;
    list->word = tw_bits_word(list->highs, ++list->word_at * TW_WORD_BYTES);
    return true;
}

void tw_ascending_move_to(struct tw_ascending *list, size_t index)
{
    size_t last;

    if (index == list->index)
        return;
    while ((last = last_in_word(list)) < index && pass_word(list, last))
        continue;
    for (; list->index + 1 < index; list->index++)
        list->word &= list->word - 1;
    tw_ascending_take(list);
}

/* The zeros before a bit are the high part of its value. So a word can be passed if the zeros up to
 * its end are fewer than the limit's high part. */
void tw_ascending_move_past(struct tw_ascending *list, int64_t limit)
{
    size_t last;

    if (list->value > limit)
        return;
    uint64_t high = in_units(distance(list->first, limit), list->unit > 1) >> list->low_bits;

    while ((last = last_in_word(list)) + 1 < list->count &&
           (list->word_at + 1) * TW_WORD_BITS - (last + 1) < high && pass_word(list, last))
        continue;
    while (list->value <= limit && list->index + 1 < list->count)
        tw_ascending_step(list);
}
