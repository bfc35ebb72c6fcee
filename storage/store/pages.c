#include "storage/store/pages.h"

#include <sys/uio.h>

/* "B-tree Pages" says how much of a record stays in a table's leaf, for a usable size U: at most
 * X = U - 35, and if any overflows, at least M = (U - 12) * 32 / 255 - 23. */
enum {
    LEAF_OVERHEAD_BYTES = 35,
    PAGE_HEADER_BYTES = 12,
    MIN_PAYLOAD_FRACTION = 32, /* In 255ths. "The Database Header" fixes it. */
    WHOLE_FRACTION = 255,
    CELL_OVERHEAD_BYTES = 23,
    MAX_LOCAL_BYTES = TW_PAGE_BYTES - LEAF_OVERHEAD_BYTES,
    MIN_LOCAL_BYTES = (TW_PAGE_BYTES - PAGE_HEADER_BYTES) * MIN_PAYLOAD_FRACTION / WHOLE_FRACTION -
                      CELL_OVERHEAD_BYTES,
};

uint64_t tw_page_take_varint(struct tw_decoder *in)
{
    uint64_t value = 0;
    unsigned byte;

    do {
        byte = tw_decode_byte(in);
        value = value << TW_PAGE_VARINT_BITS | (byte & TW_PAGE_VARINT_MASK);
    } while (byte & TW_PAGE_VARINT_MORE);
    return value;
}

size_t tw_page_local_bytes(size_t record_bytes)
{
    if (record_bytes <= MAX_LOCAL_BYTES)
        return record_bytes;
    /* The document's K: what is left for the leaf if all overflow pages are full. */
    size_t remainder = MIN_LOCAL_BYTES + (record_bytes - MIN_LOCAL_BYTES) % TW_OVERFLOW_BYTES;

    return remainder <= MAX_LOCAL_BYTES ? remainder : MIN_LOCAL_BYTES;
}

/* Our chains have rising page numbers. Requiring that keeps a damaged chain from looping. */
static bool read_overflow(int fd, uint32_t page, size_t left, struct tw_buffer *bytes)
{
    for (uint32_t before = 0; left && page > before;) {
        size_t size = TW_MIN(left, TW_OVERFLOW_BYTES);
        uint8_t next[TW_PAGE_NUMBER_BYTES];
        struct iovec parts[] = { { next, sizeof next }, { tw_buffer_room(bytes, size), size } };

        if (bytes->failed ||
            preadv(fd, parts, 2, tw_page_start(page)) != (ssize_t)(sizeof next + size))
            return false;
        bytes->size += size;
        left -= size;
        before = page;
        page = (uint32_t)tw_page_number_at(next, sizeof next);
    }
    return !left;
}

bool tw_page_read_cell(int fd, struct tw_decoder cell, uint32_t id, struct tw_buffer *bytes,
                       int64_t *checksum)
{
    size_t record_bytes = tw_page_take_varint(&cell);
    bool is_wanted = tw_page_take_varint(&cell) == id;
    size_t local_bytes = tw_page_local_bytes(record_bytes);
    struct tw_decoder record = tw_decoder_of(tw_decode_bytes(&cell, local_bytes));

    /* Skips the record's header. Its size is one byte here, and counts that byte. */
    tw_decode_bytes(&record, (uint64_t)tw_decode_byte(&record) - 1);
    struct tw_str stored = tw_decode_bytes(&record, sizeof *checksum);
    struct tw_str overflow =
        tw_decode_bytes(&cell, local_bytes < record_bytes ? TW_PAGE_NUMBER_BYTES : 0);

    if (!is_wanted || record.failed || cell.failed)
        return false;
    *checksum = (int64_t)tw_page_number_at((const uint8_t *)stored.data, stored.size);
    tw_buffer_clear(bytes);
    tw_buffer_add(bytes, record.at, tw_decoder_left(&record));
    return !bytes->failed &&
           read_overflow(fd,
                         (uint32_t)tw_page_number_at((const uint8_t *)overflow.data, overflow.size),
                         record_bytes - local_bytes, bytes);
}
