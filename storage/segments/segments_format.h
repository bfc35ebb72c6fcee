/* What the writer and the reader of a list share.
 *
 *   block = level, (list... | leaf)
 *   leaf  = count, whether its times are ends and not starts, first time, and a pack each of:
 *           time less that of the one before, length, key, owner, value */
#pragma once

#include "base/encoding/packing.h"
#include "storage/segments/segments.h"

enum { TW_LEAF_SEGMENTS = TW_PACK_NUMBERS, TW_SEGMENT_LIST_MAX_LEVELS = 8 };
