/* The encodings of values in a Parquet page. Each appends to `out`. */
#pragma once

#include "base/buffer.h"

/* DELTA_BINARY_PACKED. */
void tw_parquet_encode_deltas(const int64_t *values, size_t count, struct tw_buffer *out);

/* The definition levels of an optional column, from a byte for each row that is 1 for a null. */
void tw_parquet_encode_nulls(struct tw_str nulls, size_t null_count, struct tw_buffer *out);

/* RLE_DICTIONARY, for codes below `limit`. */
void tw_parquet_encode_codes(const int64_t *codes, size_t count, size_t limit,
                             struct tw_buffer *out);

/* One PLAIN string. Bytes that are not UTF-8 become U+FFFD, since readers refuse them. */
void tw_parquet_encode_text(struct tw_str text, struct tw_buffer *out);

/* Writes the lengths and sizes that Parquet keeps outside Thrift. */
static inline void tw_parquet_store_size(uint8_t *to, size_t size)
{
    uint32_t word = htole32((uint32_t)size);

    memcpy(to, &word, sizeof word);
}
