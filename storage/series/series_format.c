#include "storage/series/series_format.h"

#include "base/vectors.h"

enum { FEWEST_PACKED = 12, MOST_RECORD_BYTES = 5 * TW_VARINT_MAX_BYTES };

/* Many traces count in microseconds, and their lengths then take a byte less. */
static uint8_t *put_length(uint8_t *to, int64_t from_ns, int64_t to_ns)
{
    uint64_t length = (uint64_t)(to_ns - from_ns);

    return tw_varint_put(to, length % 1000 ? length * 2 + 1 : length / 1000 * 2);
}

static int64_t take_length(struct tw_decoder *in, int64_t from_ns)
{
    uint64_t packed = tw_decode_varint(in);

    return tw_advance(from_ns, packed / 2 * (packed % 2 ? 1 : 1000));
}

static void put_few(const struct tw_records *records, bool are_copies, int64_t at_ns,
                    struct tw_buffer *out)
{
    uint8_t *to = tw_buffer_room(out, records->count * MOST_RECORD_BYTES);

    if (!to)
        return;
    for (size_t i = 0; i < records->count; at_ns = records->ends[i++]) {
        if (are_copies)
            to = put_length(to, at_ns, records->starts[i]);
        to = put_length(to, records->starts[i], records->ends[i]);
        to = tw_varint_put(to, (uint64_t)records->seconds[i] * TW_RECORD_TAGS + records->tags[i]);
        to = tw_varint_put(tw_varint_put(to, records->values[i]), records->firsts[i]);
    }
    tw_buffer_wrote(out, to);
}

static void take_few(struct tw_records *records, size_t count, bool are_copies, int64_t at_ns,
                     struct tw_decoder *in)
{
    for (size_t i = records->count; i < records->count + count; i++) {
        records->starts[i] = are_copies ? take_length(in, at_ns) : at_ns;
        records->ends[i] = at_ns = take_length(in, records->starts[i]);
        uint64_t tagged = tw_decode_varint(in);

        records->tags[i] = tagged % TW_RECORD_TAGS;
        records->seconds[i] = (uint32_t)(tagged / TW_RECORD_TAGS);
        records->values[i] = tw_decode_varint(in);
        records->firsts[i] = (uint32_t)tw_decode_varint(in);
    }
}

TW_CLONED static void put_packed(struct tw_records *records, bool are_copies, int64_t start_ns,
                                 struct tw_buffer *out)
{
    const size_t count = records->count;
    uint64_t lengths[TW_BLOCK_RECORDS];

    if (are_copies) {
        lengths[0] = (uint64_t)(records->starts[0] - start_ns);
        for (size_t i = 1; i < count; i++)
            lengths[i] = (uint64_t)(records->starts[i] - records->ends[i - 1]);
        tw_pack_wide(lengths, count, out);
    }
    for (size_t i = 0; i < count; i++)
        lengths[i] = (uint64_t)(records->ends[i] - records->starts[i]);
    tw_pack_wide(lengths, count, out);
    tw_pack(records->tags, count, out);
    tw_pack(records->seconds, count, out);
    tw_pack_wide(records->values, count, out);
    tw_pack(records->firsts, count, out);
}

static void take_packed(struct tw_records *records, size_t count, bool are_copies, int64_t at_ns,
                        struct tw_decoder *in)
{
    const size_t first = records->count;
    uint64_t gaps[TW_BLOCK_RECORDS], lengths[TW_BLOCK_RECORDS];

    if (are_copies)
        tw_unpack_wide(in, gaps, count);
    tw_unpack_wide(in, lengths, count);
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++) {
        records->starts[first + i] = are_copies ? tw_advance(at_ns, gaps[i]) : at_ns;
        records->ends[first + i] = at_ns = tw_advance(records->starts[first + i], lengths[i]);
    }
    tw_unpack(in, records->tags + first, count);
    tw_unpack(in, records->seconds + first, count);
    tw_unpack_wide(in, records->values + first, count);
    tw_unpack(in, records->firsts + first, count);
}

void tw_records_encode(struct tw_records *records, bool are_copies, int64_t start_ns,
                       struct tw_buffer *out)
{
    tw_buffer_add_varint(out, records->count);
    if (records->count < FEWEST_PACKED)
        put_few(records, are_copies, start_ns, out);
    else
        put_packed(records, are_copies, start_ns, out);
}

void tw_records_decode(struct tw_records *records, bool are_copies, int64_t start_ns,
                       struct tw_decoder *in)
{
    size_t count = tw_decode_below(in, TW_BLOCK_RECORDS - records->count + 1);

    if (count < FEWEST_PACKED)
        take_few(records, count, are_copies, start_ns, in);
    else
        take_packed(records, count, are_copies, start_ns, in);
    records->count += count;
}
