/* The parts of SQLite's file format that a store's table of blocks uses, for those who go to the
 * file directly. Numbers are big-endian, and pages count from 1.
 *
 *   page          = type, 2 bytes, cell count, start of the cells, 1 byte, last child if interior,
 *                   offset of each cell
 *   interior cell = child, its highest id
 *   leaf cell     = size of the record, id, the record's start, first overflow page if it goes on
 *   overflow page = next page or 0, more of the record
 *   record        = size of the types, the type of each column, checksum, bytes */
#pragma once

#include <sys/types.h>

#include "base/buffer.h"

enum { TW_PAGE_BYTES = 16384, TW_PAGE_NUMBER_BYTES = 4 };
enum { TW_BLOCKS_ROOT_PAGE = 2 }; /* The table must be the file's first. */
enum { TW_INTERIOR_PAGE = 5, TW_LEAF_PAGE = 13 };
enum { TW_CELL_COUNT_AT = 3, TW_CELLS_START_AT = 5, TW_LAST_CHILD_AT = 8 };
enum { TW_LEAF_OFFSETS_AT = 8, TW_INTERIOR_OFFSETS_AT = 12 };
enum { TW_NULL_TYPE = 0, TW_INT64_TYPE = 6, TW_EMPTY_BLOB_TYPE = 12 };
enum { TW_OVERFLOW_BYTES = TW_PAGE_BYTES - TW_PAGE_NUMBER_BYTES };

static inline off_t tw_page_start(uint32_t number)
{
    return ((off_t)number - 1) * TW_PAGE_BYTES;
}

static inline uint64_t tw_page_number_at(const uint8_t *at, size_t size)
{
    uint64_t value = 0;

    for (size_t i = 0; i < size; i++)
        value = value << 8 | at[i];
    return value;
}

static inline size_t tw_page_cell_offset(const uint8_t *offsets, size_t cell)
{
    return tw_page_number_at(offsets + 2 * cell, 2) % TW_PAGE_BYTES;
}

/* Not our own kind: the high bits come first. The nine-byte form is beyond any id or size. */
uint64_t tw_page_take_varint(struct tw_decoder *in);

/* How much of a record of this size lies in its leaf. */
size_t tw_page_local_bytes(size_t record_bytes);

/* Replaces `bytes` with the block in a leaf's cell, reading from `fd` what has overflowed. Any cell
 * is safe: false if it is not that of `id`, or cannot be read. */
TW_NODISCARD bool tw_page_read_cell(int fd, struct tw_decoder cell, uint32_t id,
                                    struct tw_buffer *bytes, int64_t *checksum);
