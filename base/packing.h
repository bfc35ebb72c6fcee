/* A few hundred numbers, each in as many bits as their range needs. Unlike varints, that takes no
 * branch for each number, and leaves nothing for a compressor to gain.
 *
 *   pack = form byte (the width, and whether the unit is 1000), lowest, distances from it */
#pragma once

#include "base/buffer.h"

enum { TW_PACK_NUMBERS = 256 };

/* Appends 1 to TW_PACK_NUMBERS numbers. */
void tw_pack(const int64_t *numbers, size_t count, struct tw_buffer *out);

/* Ends a sequence of packs, which are read a word at a time. */
void tw_pack_end(struct tw_buffer *out);

/* `count` must be what was packed. If `in` fails, the numbers are zeros. */
void tw_unpack(struct tw_decoder *in, int64_t *numbers, size_t count);
