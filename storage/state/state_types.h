/* The state system: a tree of attributes, and the value that each had over time.
 * state_builder.h writes one, and state.h reads it. */
#pragma once

#include "base/names.h"
#include "base/range.h"

/* Numbered in the order made, so the same input always gives the same numbers. */
typedef uint32_t tw_attr;
enum { TW_ROOT_ATTR = 0, TW_MAX_ATTRS = 1 << 22 };

typedef TW_ARRAY(tw_attr) tw_attrs;

/* Stored in indexes. */
enum tw_value_type { TW_VALUE_NULL, TW_VALUE_INTEGER, TW_VALUE_REAL, TW_VALUE_STRING };

struct tw_value {
    enum tw_value_type type;
    union {
        int64_t integer;
        double real;
        tw_name string; /* In the state system's own names. */
    };
};

#define TW_NULL ((struct tw_value){ TW_VALUE_NULL, .integer = 0 })
#define TW_INTEGER(value) ((struct tw_value){ TW_VALUE_INTEGER, .integer = (value) })
#define TW_REAL(value) ((struct tw_value){ TW_VALUE_REAL, .real = (value) })
#define TW_STRING(name) ((struct tw_value){ TW_VALUE_STRING, .string = (name) })

/* Two numbers that go with an interval, for tooltips and labels. Zeros take no space. */
struct tw_detail {
    uint32_t first, second;
};

#define TW_NO_DETAIL ((struct tw_detail){ 0, 0 })

/* A frame of a stack has, as its `first` detail, how many events of the same instant came before
 * the one that pushed it. That orders frames of one instant, and finds the event. Its `second`
 * has these bits; those from TW_FRAME_BIT_COUNT up are its writer's own. */
enum tw_frame_bits {
    TW_FRAME_UNFINISHED = 1 << 0, /* Never popped: it ends where the history or its caller does. */
    /* It outlasts a frame that was open when it began. Its caller is then the nearest frame above
     * that holds it whole, if any. Every other frame lies inside the one right above it. */
    TW_FRAME_OVERLAPS = 1 << 1,
};

enum { TW_FRAME_BIT_COUNT = 2 };

/* The value holds from `start_ns` until just before `end_ns`. Only frames can be of zero length. */
struct tw_interval {
    int64_t start_ns, end_ns;
    struct tw_value value;
    struct tw_detail detail;
};

/* The bits that stand for a value in storage, and back. */
static inline uint64_t tw_value_pack(struct tw_value value)
{
    if (value.type == TW_VALUE_REAL) /* Round numbers end in zeros, which varints drop. */
        return __builtin_bswap64((uint64_t)value.integer);
    return value.type == TW_VALUE_STRING ? value.string : tw_zigzag(value.integer);
}

static inline struct tw_value tw_value_unpack(enum tw_value_type type, uint64_t bits)
{
    if (type == TW_VALUE_STRING)
        return TW_STRING((tw_name)bits);
    return (struct tw_value){ type, .integer = type == TW_VALUE_REAL
                                                   ? (int64_t)__builtin_bswap64(bits)
                                                   : tw_unzigzag(bits) };
}
