#include "base/parquet/encodings.h"

#include "base/text/escape.h"
#include "base/vectors.h"

enum { MINIBLOCKS = 4, MINIBLOCK_VALUES = 32, BLOCK_VALUES = MINIBLOCKS * MINIBLOCK_VALUES };
enum { SIZE_BYTES = 4 };

/* Wider values take a whole word, so that none straddles two. */
enum { WIDEST_PACKED = 56 };

/* Writes up to a word past the end that it returns. */
static inline uint8_t *pack_miniblock(const uint64_t *values, unsigned width, uint8_t *to)
{
    uint64_t word = 0;
    unsigned used = 0;

    for (size_t i = 0; i < MINIBLOCK_VALUES; i++) {
        word |= values[i] << used;
        used += width;
        tw_store64(to, word);
        to += used / 8;
        word = width < 64 ? word >> (used & ~7U) : 0;
        used %= 8;
    }
    return to;
}

/* Takes the differences of `count` values from those before them. They wrap, as the format says. */
TW_CLONED static void encode_block(const int64_t *values, size_t count, struct tw_buffer *out)
{
    uint8_t *to =
        tw_buffer_room(out, TW_VARINT_MAX_BYTES + MINIBLOCKS + (BLOCK_VALUES + 1) * sizeof *values);
    uint64_t deltas[BLOCK_VALUES];
    int64_t least = INT64_MAX;

    if (!to)
        return;
    for (size_t i = 0; i < count; i++) {
        deltas[i] = (uint64_t)values[i] - (uint64_t)(values - 1)[i];
        least = TW_MIN(least, (int64_t)deltas[i]);
    }
    for (size_t i = count; i < BLOCK_VALUES; i++)
        deltas[i] = (uint64_t)least;
    uint8_t *widths = tw_varint_put(to, tw_zigzag(least));

    to = widths + MINIBLOCKS;
    for (size_t part = 0; part < MINIBLOCKS; part++) {
        uint64_t *miniblock = deltas + part * MINIBLOCK_VALUES;
        uint64_t bits = 0;

        for (size_t i = 0; i < MINIBLOCK_VALUES; i++)
            bits |= miniblock[i] -= (uint64_t)least;
        widths[part] = bits >> WIDEST_PACKED ? 64
                       : bits                ? (uint8_t)(64 - __builtin_clzll(bits))
                                             : 0;
        if (bits)
            to = pack_miniblock(miniblock, widths[part], to);
    }
    tw_buffer_wrote(out, to);
}

static bool are_all_alike(const int64_t *values, size_t count)
{
    return memcmp(values, values + 1, (count - 1) * sizeof *values) == 0;
}

void tw_parquet_encode_deltas(const int64_t *values, size_t count, struct tw_buffer *out)
{
    const bool is_constant = count && are_all_alike(values, count);

    tw_buffer_add_varint(out, BLOCK_VALUES);
    tw_buffer_add_varint(out, MINIBLOCKS);
    tw_buffer_add_varint(out, count);
    tw_buffer_add_signed(out, count ? values[0] : 0);
    for (size_t at = 1; at < count; at += BLOCK_VALUES) {
        if (is_constant) /* The least difference is 0, and no miniblock has any bits. */
            tw_buffer_add(out, (uint8_t[1 + MINIBLOCKS]){ 0 }, 1 + MINIBLOCKS);
        else
            encode_block(values + at, TW_MIN(count - at, BLOCK_VALUES), out);
    }
}

/* Levels and codes are a series of runs: of one value, or packed in groups of eight. A page gets a
 * single run, since zstd finds the repeats within it. */
static void begin_repeated_run(size_t count, struct tw_buffer *out)
{
    tw_buffer_add_varint(out, count << 1);
}

/* Returns the run's bytes, zeroed, or NULL. A word may be written at any of them. */
static uint8_t *add_packed_run(size_t count, unsigned width, struct tw_buffer *out)
{
    size_t groups = (count + 7) / 8;

    tw_buffer_add_varint(out, groups << 1 | 1);
    uint8_t *to = tw_buffer_room(out, groups * width + sizeof(uint64_t));

    if (!to)
        return NULL;
    out->size += groups * width;
    return memset(to, 0, groups * width);
}

static void pack_levels(struct tw_str nulls, struct tw_buffer *out)
{
    const uint64_t gather_low_bits = UINT64_C(0x0102040810204080);
    uint8_t *to = add_packed_run(nulls.size, 1, out);
    size_t at = 0;

    for (; to && at + 8 <= nulls.size; at += 8)
        to[at / 8] = (uint8_t) ~(tw_load64(nulls.data + at) * gather_low_bits >> 56);
    for (; to && at < nulls.size; at++)
        to[at / 8] |= (uint8_t)(!nulls.data[at] << at % 8);
}

void tw_parquet_encode_nulls(struct tw_str nulls, size_t null_count, struct tw_buffer *out)
{
    size_t start = out->size;

    tw_buffer_add(out, &(uint32_t){ 0 }, SIZE_BYTES);
    if (null_count && null_count < nulls.size) {
        pack_levels(nulls, out);
    } else {
        begin_repeated_run(nulls.size, out);
        tw_buffer_add_byte(out, !null_count);
    }
    if (!out->failed)
        tw_parquet_store_size(out->data + start, out->size - start - SIZE_BYTES);
}

/* Codes take whole bytes, which is what zstd's matching and entropy coding work on. */
void tw_parquet_encode_codes(const int64_t *codes, size_t count, size_t limit,
                             struct tw_buffer *out)
{
    unsigned bytes = limit <= 1 << 8 ? 1 : limit <= 1 << 16 ? 2 : 4;

    tw_buffer_add_byte(out, (uint8_t)(bytes * 8));
    if (!count)
        return;
    if (are_all_alike(codes, count)) {
        begin_repeated_run(count, out);
        tw_buffer_add(out, &(uint32_t){ htole32((uint32_t)codes[0]) }, bytes);
        return;
    }
    uint8_t *to = add_packed_run(count, bytes * 8, out);

    for (size_t i = 0; to && bytes == 1 && i < count; i++)
        to[i] = (uint8_t)codes[i];
    for (size_t i = 0; to && bytes > 1 && i < count; i++)
        tw_parquet_store_size(to + i * bytes, (size_t)codes[i]);
}

static bool is_ascii(struct tw_str text)
{
    uint64_t bits = 0;
    size_t at = 0;

    for (; at + sizeof bits <= text.size; at += sizeof bits)
        bits |= tw_load64(text.data + at);
    for (; at < text.size; at++)
        bits |= (uint8_t)text.data[at];
    return !(bits & UINT64_MAX / 0xff * 0x80);
}

void tw_parquet_encode_text(struct tw_str text, struct tw_buffer *out)
{
    size_t start = out->size;

    tw_buffer_add(out, &(uint32_t){ 0 }, SIZE_BYTES);
    if (is_ascii(text))
        tw_buffer_add_str(out, text);
    else
        tw_buffer_add_utf8(out, text);
    if (!out->failed)
        tw_parquet_store_size(out->data + start, out->size - start - SIZE_BYTES);
}
