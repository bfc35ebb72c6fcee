/* What the encoder and the decoder of a block share.
 *
 * Events of one shape (name, layout, kind, variant and flags) use the same slots in the same way.
 * So they are stored together, in groups, and each 32-bit word of struct tw_event is a column: a
 * pack of similar numbers. No branch then depends on a single event.
 *
 *   block   = event count, sized numbers, whether zstd was used, text
 *   numbers = shape count, pack of shapes..., group...
 *   group   = first time, which echoes hold, pack of each column that is stored
 *   text    = names, the added fields of each group
 *
 * The columns of the time hold its distance from that of the event before in the group. */
#pragma once

#include <zstd.h>

#include "base/encoding/packing.h"
#include "base/encoding/transpose.h"
#include "base/event/batch_codec.h"
#include "base/map.h"

#define TW_COLUMN_OF(member) (offsetof(struct tw_event, member) / sizeof(uint32_t))

enum {
    TW_CODEC_COLUMNS = sizeof(struct tw_event) / sizeof(uint32_t),
    TW_PADDING_COLUMN = TW_EVENT_NAME_SLOTS,
    TW_SIZE_COLUMN = TW_COLUMN_OF(fields_at) + 1, /* With the flags above it. */
    TW_CPU_COLUMN = TW_COLUMN_OF(cpu),            /* With the kind and the variant above it. */
    TW_SIZE_MASK = 0xffffff,
    TW_CPU_MASK = 0xffff,
};

_Static_assert(TW_CODEC_COLUMNS == 24 && TW_CPU_COLUMN == TW_SIZE_COLUMN + 1 &&
                   __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__,
               "blocks are stored by the layout of an event");

/* A column that often repeats another, and is then left out. */
static const struct tw_echo {
    uint8_t column, original;
} tw_echoes[] = {
    { TW_COLUMN_OF(name), TW_COLUMN_OF(call.name) },
    { TW_COLUMN_OF(comm), TW_COLUMN_OF(sched_switch.prev_comm) },
    { TW_COLUMN_OF(tid), TW_COLUMN_OF(sched_switch.prev_tid) },
    { TW_COLUMN_OF(pid), TW_COLUMN_OF(call.owner_pid) },
    { TW_COLUMN_OF(pid), TW_COLUMN_OF(tid) },
};

/* One bit for each column that is left out, when the `echoes` hold. */
static inline uint32_t tw_codec_absent_columns(unsigned echoes)
{
    uint32_t absent = 1U << TW_PADDING_COLUMN | 1U << TW_COLUMN_OF(fields_at);

    for (size_t i = 0; i < TW_ARRAY_LEN(tw_echoes); i++)
        absent |= (echoes >> i & 1) << tw_echoes[i].column;
    return absent;
}

enum { TW_MAX_BLOCK_EVENTS = 1 << 22, TW_GROUP_EVENTS = 256 };

struct tw_codec {
    /* Their length is no power of two, or they would compete for the same lines of the cache. */
    uint32_t columns[TW_CODEC_COLUMNS][TW_GROUP_EVENTS + 16];
    struct tw_map shapes; /* The encoder's: their numbers in the order first seen, plus one. */
    TW_ARRAY(uint32_t) shape_of;   /* By event. */
    TW_ARRAY(uint32_t) rows;       /* The events' places, shape by shape. */
    TW_ARRAY(uint32_t) shape_ends; /* In `rows`. */
    struct tw_buffer numbers, text;
    ZSTD_CCtx *compressor;
    ZSTD_DCtx *decompressor;
};

/* Up to TW_GROUP_EVENTS events of one shape. TW_ROWS_AHEAD valid places follow the last. */
struct tw_codec_group {
    const uint32_t *rows;
    size_t count;
};

enum { TW_ROWS_AHEAD = 16 };

/* Fills `rows` and `shape_ends` from the first `count` of `shape_of`. False if memory ran out. */
TW_NODISCARD bool tw_codec_sort_by_shape(struct tw_codec *codec, size_t count, size_t shape_count);

/* Moves `group`, which starts zeroed, to the next. False after the last. */
bool tw_codec_next_group(const struct tw_codec *codec, struct tw_codec_group *group);
