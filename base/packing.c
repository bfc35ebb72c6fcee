#include "base/packing.h"

#include "base/hash.h"

enum { WORD_BYTES = 8, WORD_BITS = 64, COARSE = 0x80, COARSE_UNIT = 1000 };

/* Numbers are joined two by two where that fits in a word at any offset within a byte. Those too
 * wide for even one to fit take whole words. */
enum { WIDEST_SHIFTED = WORD_BITS - 8, WIDEST_PAIRED = WIDEST_SHIFTED / 2 };

struct bit_writer {
    uint8_t *to;
    uint64_t word;
    unsigned used; /* Below 8. */
};

static inline void put_bits(struct bit_writer *writer, uint64_t value, unsigned width)
{
    writer->word |= value << writer->used;
    writer->used += width;
    tw_store64(writer->to, writer->word);
    writer->to += writer->used / 8;
    writer->word >>= writer->used & ~7U;
    writer->used %= 8;
}

static inline uint64_t distance(int64_t from, int64_t to)
{
    return (uint64_t)to - (uint64_t)from;
}

static void put_distances(uint8_t *to, const int64_t *numbers, size_t count, int64_t lowest,
                          unsigned width)
{
    struct bit_writer writer = { to };
    size_t i = 0;

    for (; width == WORD_BITS && i < count; i++)
        tw_store64(to + i * WORD_BYTES, distance(lowest, numbers[i]));
    for (; width <= WIDEST_PAIRED && i + 1 < count; i += 2)
        put_bits(&writer, distance(lowest, numbers[i]) | distance(lowest, numbers[i + 1]) << width,
                 2 * width);
    for (; i < count; i++)
        put_bits(&writer, distance(lowest, numbers[i]), width);
}

/* Many traces count in microseconds. */
static bool coarsen(const int64_t *numbers, size_t count, int64_t lowest, int64_t *units)
{
    for (size_t i = 0; i < count; i++) {
        uint64_t fine = distance(lowest, numbers[i]);

        if (fine % COARSE_UNIT)
            return false;
        units[i] = (int64_t)(fine / COARSE_UNIT);
    }
    return true;
}

static unsigned width_for(uint64_t range)
{
    unsigned width = range ? WORD_BITS - (unsigned)__builtin_clzll(range) : 0;

    return width > WIDEST_SHIFTED ? WORD_BITS : width;
}

void tw_pack(const int64_t *numbers, size_t count, struct tw_buffer *out)
{
    uint8_t *to = tw_buffer_room(out, 1 + TW_VARINT_MAX_BYTES + (count + 1) * WORD_BYTES);
    int64_t lowest = numbers[0];
    int64_t highest = numbers[0];
    int64_t units[TW_PACK_NUMBERS];

    if (!to)
        return;
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++) {
        lowest = TW_MIN(lowest, numbers[i]);
        highest = TW_MAX(highest, numbers[i]);
    }
    uint64_t range = distance(lowest, highest);
    bool is_coarse = range && coarsen(numbers, count, lowest, units);
    unsigned width = width_for(is_coarse ? range / COARSE_UNIT : range);

    *to++ = (uint8_t)(width | (is_coarse ? COARSE : 0));
    to = tw_varint_put(to, tw_zigzag(lowest));
    if (width)
        put_distances(to, is_coarse ? units : numbers, count, is_coarse ? 0 : lowest, width);
    tw_buffer_wrote(out, to + (count * width + 7) / 8);
}

void tw_pack_end(struct tw_buffer *out)
{
    tw_buffer_add(out, (uint8_t[WORD_BYTES]){ 0 }, WORD_BYTES);
}

void tw_unpack(struct tw_decoder *in, int64_t *numbers, size_t count)
{
    unsigned form = tw_decode_byte(in);
    size_t width = form % COARSE;
    uint64_t unit = form & COARSE ? COARSE_UNIT : 1;
    int64_t lowest = tw_decode_signed(in);
    const char *bits = tw_decode_bytes(in, (count * width + 7) / 8).data;

    if (width > WORD_BITS || tw_decoder_left(in) < WORD_BYTES) {
        tw_decoder_fail(in);
        memset(numbers, 0, count * sizeof *numbers);
        return;
    }
    uint64_t mask = width ? UINT64_MAX >> (WORD_BITS - width) : 0;
    size_t i = 0;

    for (; width <= WIDEST_PAIRED && i + 1 < count; i += 2) {
        uint64_t pair = tw_load64(bits + i * width / 8) >> i * width % 8;

        numbers[i] = tw_advance(lowest, (pair & mask) * unit);
        numbers[i + 1] = tw_advance(lowest, (pair >> width & mask) * unit);
    }
    for (; i < count; i++)
        numbers[i] =
            tw_advance(lowest, (tw_load64(bits + i * width / 8) >> i * width % 8 & mask) * unit);
}
