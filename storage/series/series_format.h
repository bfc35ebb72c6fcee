/* What the writer and the reader of a series share. docs/storage-format.md has the bytes, under
 * "Series". */
#pragma once

#include "base/encoding/packing.h"
#include "storage/series/series.h"

enum { TW_BLOCK_RECORDS = 256 }; /* The most in a leaf, or among the copies of a block above. */

enum { TW_RECORDS_ROOM = TW_BLOCK_RECORDS + TW_PACK_COLUMNS };

/* Records in columns. Each column has spare room at its end, since unpacking writes past the count.
 */
struct tw_records {
    size_t count;
    int64_t starts[TW_RECORDS_ROOM], ends[TW_RECORDS_ROOM];
    uint64_t values[TW_RECORDS_ROOM];
    uint32_t firsts[TW_RECORDS_ROOM], seconds[TW_RECORDS_ROOM], tags[TW_RECORDS_ROOM];
};

/* `start_ns` is where their block starts. Copies may have gaps between them; a leaf has none. */
void tw_records_encode(struct tw_records *records, bool are_copies, int64_t start_ns,
                       struct tw_buffer *out);

/* Appends to `records`. If they would not fit, `in` fails. */
void tw_records_decode(struct tw_records *records, bool are_copies, int64_t start_ns,
                       struct tw_decoder *in);

struct tw_series_child {
    tw_block_id block;
    int64_t start_ns, end_ns;
    unsigned floor;
    struct tw_decoder copies;
};

/* `*at_ns` is the end of the child before, and moves to the end of this one. */
static inline void tw_series_take_child(struct tw_decoder *in, int64_t *at_ns,
                                        struct tw_series_child *child)
{
    child->block = tw_decode_below(in, UINT32_MAX);
    child->start_ns = *at_ns;
    child->end_ns = *at_ns = tw_advance(*at_ns, tw_decode_varint(in));
    child->floor = tw_decode_byte(in);
    child->copies = tw_decoder_of(tw_decode_sized(in));
}
