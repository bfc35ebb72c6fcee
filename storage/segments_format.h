/* What the writer and the reader of a lane share.
 *
 *   block   = level, lane... | form, segment...
 *   segment = time less that of the one before, length, key, owner? (all prefixed), value?
 *
 * A leaf's form takes the place of its level, which is 0, and tells how its segments are written.
 */
#pragma once

#include "base/prefixed.h"
#include "storage/segments.h"

enum { TW_LEAF_SEGMENTS = 768, TW_LANE_MAX_LEVELS = 8, TW_LANE_LEVEL_MASK = 0x07 };

enum tw_leaf_form {
    TW_LEAF_RISING = 0x08,    /* Starts never fall, so a reader can stop early. */
    TW_LEAF_BY_END = 0x10,    /* The time is the end, not the start. */
    TW_LEAF_IN_MICROS = 0x20, /* Times and lengths are in microseconds. */
    TW_LEAF_OWNERS = 0x40,
    TW_LEAF_VALUES = 0x80,
};
