/* Integers as the traced machine wrote them. */
#pragma once

#include <endian.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* `size` is 1, 2, 4 or 8. */
static inline uint64_t tw_load_unsigned(const void *from, size_t size, bool big_endian)
{
    uint16_t half;
    uint32_t word;
    uint64_t whole;

    switch (size) {
    case 2:
        memcpy(&half, from, sizeof half);
        return big_endian ? be16toh(half) : le16toh(half);
    case 4:
        memcpy(&word, from, sizeof word);
        return big_endian ? be32toh(word) : le32toh(word);
    case 8:
        memcpy(&whole, from, sizeof whole);
        return big_endian ? be64toh(whole) : le64toh(whole);
    default:
        return *(const uint8_t *)from;
    }
}

static inline int64_t tw_load_signed(const void *from, size_t size, bool big_endian)
{
    uint64_t sign = UINT64_C(1) << (8 * size - 1);

    return (int64_t)((tw_load_unsigned(from, size, big_endian) ^ sign) - sign);
}

/* The eight bytes of `value`, in the file's order. */
static inline uint64_t tw_stored_u64(uint64_t value, bool big_endian)
{
    return big_endian ? htobe64(value) : htole64(value);
}
