/* What a chunk holds: a few thousand records from the packets of all streams, in order of time.
 * Each has what it needs of the records before it, so chunks are decoded side by side. */
#pragma once

#include "readers/ctf/class.h"

enum tw_ctf_record_kind { TW_RECORD_EVENT, TW_RECORD_INNER_IDS, TW_RECORD_LOSS };

/* An event's is followed by its carried slots, and then its bytes, up to a multiple of eight. */
struct tw_ctf_record {
    uint8_t kind;
    int16_t cpu;
    uint32_t bytes; /* To the next record. */
    int64_t ts_ns;
    union {
        struct {
            const struct tw_ctf_class *class;
            struct tw_ctf_ids ids;
            uint64_t at; /* Of its contexts and payload, in their packet. */
            uint32_t bits, cost;
        } event;
        struct tw_ctf_inner_ids inner_ids; /* Learned from the event before. */
        struct {
            uint64_t count; /* 0 if it is not known. */
            int64_t duration_ns;
            bool has_times, is_damage, is_kernel;
        } loss;
    };
};

/* Adds the events of `records`, after which TW_CTF_PADDING_BYTES must be readable. */
TW_NODISCARD bool tw_ctf_decode_records(const struct tw_buffer *records, struct tw_batch *batch,
                                        struct tw_error *err);
