/* What the writer and the reader of a series share. series.h describes the bytes. */
#pragma once

#include "storage/series.h"

struct tw_series_child {
    tw_block_id block;
    int64_t start_ns, end_ns;
    unsigned floor;
    struct tw_decoder copies;
};

/* `*at_ns` is the end of the record before, and moves to the end of this one. */
static inline void tw_series_take_record(struct tw_decoder *in, bool is_copy, int64_t *at_ns,
                                         struct tw_record *record)
{
    record->start_ns =
        is_copy ? tw_advance(*at_ns, tw_length_unpack(tw_decode_prefixed(in))) : *at_ns;
    record->end_ns = *at_ns =
        tw_advance(record->start_ns, tw_length_unpack(tw_decode_prefixed(in)));
    unsigned head = tw_decode_byte(in);

    record->tag = head >> TW_PAYLOAD_SIZE_BITS;
    record->payload = tw_decoder_of(tw_decode_bytes(in, head % (1U << TW_PAYLOAD_SIZE_BITS)));
}

static inline void tw_series_take_child(struct tw_decoder *in, int64_t *at_ns,
                                        struct tw_series_child *child)
{
    child->block = tw_decode_below(in, UINT32_MAX);
    child->start_ns = *at_ns;
    child->end_ns = *at_ns = tw_advance(*at_ns, tw_decode_varint(in));
    child->floor = tw_decode_byte(in);
    child->copies = tw_decoder_of(tw_decode_sized(in));
}
