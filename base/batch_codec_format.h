/* What the encoder and the decoder of a block share.
 *
 * Events of one shape (name, layout, kind, variant and flags) use the same slots in the same way.
 * So they are stored together, in groups of up to a pack, and each of their columns is either one
 * value or a pack of similar numbers. No branch then depends on a single event.
 *
 *   block   = event count, sized numbers, whether zstd was used, text
 *   numbers = first time, (pack of shapes, pack of distances in time)..., group...
 *   group   = which columns vary, the value of each other one, pack of tasks, pack of a column...
 *   text    = names, shapes, tasks (tid, pid and comm), the added fields of each group */
#pragma once

#include <zstd.h>

#include "base/batch_codec.h"
#include "base/packing.h"

enum tw_codec_column {
    TW_COLUMN_NAME,
    TW_COLUMN_NUMBER = TW_COLUMN_NAME + TW_EVENT_NAME_SLOTS,
    TW_COLUMN_CPU = TW_COLUMN_NUMBER + TW_EVENT_NUMBER_SLOTS,
    TW_COLUMN_FIELDS_SIZE,
    TW_CODEC_COLUMNS
};

enum { TW_MAX_BLOCK_EVENTS = 1 << 22 };

/* A shape is a name, a layout, and a word with the kind and these. */
enum { TW_SHAPE_VARIANT_AT = 8, TW_SHAPE_FLAGS_AT = 16 };
enum { TW_SHAPE_NAMED_BY_SLOT_AT = 24 }; /* The event's name is that in its first slot. */

struct tw_triple {
    int64_t word[3];
};

/* The distinct shapes or tasks of a block, in the order first seen. */
struct tw_dictionary {
    TW_ARRAY(struct tw_triple) entries;
    TW_ARRAY(uint32_t) slots; /* The encoder's hash table of their numbers, plus one. */
};

struct tw_codec {
    struct tw_dictionary shapes, tasks;
    TW_ARRAY(uint32_t) shape_of, task_of; /* By event. */
    TW_ARRAY(int64_t) time_of;
    TW_ARRAY(uint32_t) rows;       /* The events' places, shape by shape. */
    TW_ARRAY(uint32_t) shape_ends; /* In `rows`. */
    struct tw_buffer numbers, text;
    ZSTD_CCtx *compressor;
    ZSTD_DCtx *decompressor;
};

/* Up to TW_PACK_NUMBERS events of one shape. */
struct tw_codec_group {
    const struct tw_triple *shape;
    const uint32_t *rows;
    size_t count;
};

/* Fills `rows` and `shape_ends` from the first `count` of `shape_of`. False if memory ran out. */
TW_NODISCARD bool tw_codec_sort_by_shape(struct tw_codec *codec, size_t count);

/* Moves `group`, which starts zeroed, to the next. False after the last. */
bool tw_codec_next_group(const struct tw_codec *codec, struct tw_codec_group *group);
