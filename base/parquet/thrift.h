/* Writes Thrift's compact protocol, in which Parquet keeps its headers and its footer.
 *
 * A struct's fields must come in rising order of their ids, at most 15 apart. An id of 0 stands for
 * an element of a list, or the outermost struct. */
#pragma once

#include "base/buffer.h"

enum tw_thrift_type {
    TW_THRIFT_I32 = 5,
    TW_THRIFT_I64 = 6,
    TW_THRIFT_BINARY = 8,
    TW_THRIFT_LIST = 9,
    TW_THRIFT_STRUCT = 12,
};

/* Start with only `out` set. */
struct tw_thrift {
    struct tw_buffer *out;
    unsigned depth;
    uint8_t last_ids[8]; /* Of each open struct. */
};

static inline void tw_thrift_field(struct tw_thrift *thrift, unsigned id, enum tw_thrift_type type)
{
    uint8_t *last = &thrift->last_ids[thrift->depth];

    if (!id)
        return;
    TW_ASSERT(id > *last && id - *last <= 15);
    tw_buffer_add_byte(thrift->out, (uint8_t)((id - *last) << 4 | type));
    *last = (uint8_t)id;
}

static inline void tw_thrift_i32(struct tw_thrift *thrift, unsigned id, size_t value)
{
    TW_ASSERT(value <= INT32_MAX);
    tw_thrift_field(thrift, id, TW_THRIFT_I32);
    tw_buffer_add_signed(thrift->out, (int64_t)value);
}

static inline void tw_thrift_i64(struct tw_thrift *thrift, unsigned id, uint64_t value)
{
    tw_thrift_field(thrift, id, TW_THRIFT_I64);
    tw_buffer_add_signed(thrift->out, (int64_t)value);
}

static inline void tw_thrift_binary(struct tw_thrift *thrift, unsigned id, struct tw_str bytes)
{
    tw_thrift_field(thrift, id, TW_THRIFT_BINARY);
    tw_buffer_add_sized(thrift->out, bytes);
}

/* Its elements follow, and nothing ends it. */
static inline void tw_thrift_list(struct tw_thrift *thrift, unsigned id, enum tw_thrift_type type,
                                  size_t count)
{
    tw_thrift_field(thrift, id, TW_THRIFT_LIST);
    tw_buffer_add_byte(thrift->out, (uint8_t)(TW_MIN(count, 15) << 4 | type));
    if (count >= 15)
        tw_buffer_add_varint(thrift->out, count);
}

static inline void tw_thrift_begin(struct tw_thrift *thrift, unsigned id)
{
    tw_thrift_field(thrift, id, TW_THRIFT_STRUCT);
    TW_ASSERT(thrift->depth + 1 < TW_ARRAY_LEN(thrift->last_ids));
    thrift->last_ids[++thrift->depth] = 0;
}

static inline void tw_thrift_end(struct tw_thrift *thrift)
{
    tw_buffer_add_byte(thrift->out, 0);
    thrift->depth--;
}
