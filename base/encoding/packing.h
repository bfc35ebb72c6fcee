/* Bit packing: a few hundred numbers, each stored as its distance from the lowest, in as many bits
 * as the largest distance needs. Unlike varints, that takes no branch for each number.
 *
 * Number i goes to column i % 8, so that vector instructions handle eight at a time. Numbers count
 * as signed when the lowest is chosen. docs/storage-format.md has the bytes, under "Packs". */
#pragma once

#include "base/buffer.h"

enum { TW_PACK_NUMBERS = 512, TW_PACK_COLUMNS = 8 };

/* An array of numbers must be this long, for both calls write past its `count`. */
#define TW_PACK_ROOM(count) (((count) + TW_PACK_COLUMNS - 1) / TW_PACK_COLUMNS * TW_PACK_COLUMNS)

/* Appends 1 to TW_PACK_NUMBERS numbers. */
void tw_pack(uint32_t *numbers, size_t count, struct tw_buffer *out);

/* `count` must be what was packed. If `in` fails, the numbers are zeros. */
void tw_unpack(struct tw_decoder *in, uint32_t *numbers, size_t count);

/* The same for 64 bits, as a pack of the low halves and one of the high. `count` is exact. */
void tw_pack_wide(const uint64_t *numbers, size_t count, struct tw_buffer *out);
void tw_unpack_wide(struct tw_decoder *in, uint64_t *numbers, size_t count);

/* For checking what was unpacked; 0 for no numbers. */
static inline uint32_t tw_highest_of(const uint32_t *numbers, size_t count)
{
    uint32_t highest = 0;

    for (size_t i = 0; i < count; i++)
        highest = TW_MAX(highest, numbers[i]);
    return highest;
}
