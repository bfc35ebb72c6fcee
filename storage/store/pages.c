#include "storage/store/pages.h"

#include <sys/uio.h>

uint64_t tw_page_take_varint(struct tw_decoder *in)
{
    uint64_t value = 0;
    unsigned byte;

    do {
        byte = tw_decode_byte(in);
        value = value << 7 | (byte & 0x7f);
    } while (byte & 0x80);
    return value;
}

size_t tw_page_local_bytes(size_t record_bytes)
{
    enum { MOST = TW_PAGE_BYTES - 35, LEAST = (TW_PAGE_BYTES - 12) * 32 / 255 - 23 };

    if (record_bytes <= MOST)
        return record_bytes;
    size_t remainder = LEAST + (record_bytes - LEAST) % TW_OVERFLOW_BYTES;

    return remainder <= MOST ? remainder : LEAST;
}

/* Pages must rise, so that a damaged chain ends with the file. */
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

    tw_decode_bytes(&record, (uint64_t)tw_decode_byte(&record) - 1); /* The types. */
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
