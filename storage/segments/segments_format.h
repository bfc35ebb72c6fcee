/* What the writer and the reader of a segment list share. docs/storage-format.md has the bytes,
 * under "Segment lists". */
#pragma once

#include "base/encoding/packing.h"
#include "storage/segments/segments.h"

enum { TW_LEAF_SEGMENTS = TW_PACK_NUMBERS, TW_SEGMENT_LIST_MAX_LEVELS = 8 };
