/* The parts of SQLite's file format that a store's table of blocks uses, for the B-tree writer and
 * reader, which go to the file directly. Titles in quotes are sections of "Database File Format",
 * https://www.sqlite.org/fileformat2.html. Numbers are big-endian, and pages count from 1.
 *
 * The table is a B-tree keyed by block id. Each of its pages has a header, an array of pointers to
 * its cells in key order, free space, and at its end the cells.
 *
 *   interior cell   page number of a child, varint: the highest id under that child
 *   leaf cell       varint: size of the record, varint: id, as much of the record as fits, and if
 *                   that is not all, the number of the first overflow page
 *   overflow page   number of the next overflow page or 0, more of the record
 *   record          varint: size of its header, a varint serial type for each column, and then
 *                   the columns: checksum and bytes */
#pragma once

#include <limits.h>
#include <sys/types.h>

#include "base/buffer.h"

enum { TW_PAGE_BYTES = 16384 };   /* Our choice. None are reserved, so this is the "usable size". */
enum { TW_BLOCKS_ROOT_PAGE = 2 }; /* Page 1 holds the schema, and `blocks` is created first. */

/* "B-tree Pages": the two types of a table's pages, and the sizes of fields. */
enum { TW_INTERIOR_PAGE = 5, TW_LEAF_PAGE = 13 };
enum { TW_PAGE_NUMBER_BYTES = 4, TW_CELL_POINTER_BYTES = 2, TW_HEADER_FIELD_BYTES = 2 };

/* "B-tree Pages": offsets in the page header. The fields about free space stay 0. */
enum {
    TW_PAGE_TYPE_AT = 0,
    TW_CELL_COUNT_AT = 3,
    TW_CELLS_START_AT = 5,
    TW_LAST_CHILD_AT = 8,   /* The "right-most pointer", which only interior pages have. */
    TW_LEAF_OFFSETS_AT = 8, /* The "cell pointer array" follows the header. */
    TW_INTERIOR_OFFSETS_AT = 12,
};

/* "B-tree Pages": each byte of a varint has seven bits of the value, and a flag if more follow. */
enum { TW_PAGE_VARINT_BITS = 7, TW_PAGE_VARINT_MASK = 0x7f, TW_PAGE_VARINT_MORE = 0x80 };

/* "Record Format": serial types. A blob of N bytes has the type N * 2 + 12. */
enum { TW_NULL_TYPE = 0, TW_INT64_TYPE = 6, TW_EMPTY_BLOB_TYPE = 12, TW_TYPES_PER_BLOB_BYTE = 2 };

/* "Cell Payload Overflow Pages": how much of a record each holds. */
enum { TW_OVERFLOW_BYTES = TW_PAGE_BYTES - TW_PAGE_NUMBER_BYTES };

static inline off_t tw_page_start(uint32_t number)
{
    return ((off_t)number - 1) * TW_PAGE_BYTES;
}

static inline uint64_t tw_page_number_at(const uint8_t *at, size_t size)
{
    uint64_t value = 0;

    for (size_t i = 0; i < size; i++)
        value = value << CHAR_BIT | at[i];
    return value;
}

/* Where a cell starts. It is within the page even if the pointer is damaged. */
static inline size_t tw_page_cell_offset(const uint8_t *offsets, size_t cell)
{
    return tw_page_number_at(offsets + TW_CELL_POINTER_BYTES * cell, TW_CELL_POINTER_BYTES) %
           TW_PAGE_BYTES;
}

/* Reads one of SQLite's varints, which unlike ours have the high bits first. Their nine-byte form
 * is not handled, since no id or size needs it. */
uint64_t tw_page_take_varint(struct tw_decoder *in);

/* How much of a record of this size lies in its leaf. */
size_t tw_page_local_bytes(size_t record_bytes);

/* Replaces `bytes` with the block in a leaf's cell, reading from `fd` what has overflowed. The cell
 * may be damaged. False if it is not that of `id`, or cannot be read. */
TW_NODISCARD bool tw_page_read_cell(int fd, struct tw_decoder cell, uint32_t id,
                                    struct tw_buffer *bytes, int64_t *checksum);
