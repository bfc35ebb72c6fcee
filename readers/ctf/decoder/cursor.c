#include "readers/ctf/decoder/cursor.h"

enum { VARINT_BITS = 7, VARINT_MORE = 0x80, VARINT_SIGN = 0x40 };

uint64_t tw_ctf_bits_of(const struct tw_ctf_cursor *cursor, const struct tw_ctf_field *field,
                        uint64_t at, uint64_t lowest, unsigned count)
{
    bool is_highest_first = field->is_big_endian != field->type->is_reversed;

    at += is_highest_first ? field->length - lowest - count : lowest;
    uint64_t value = tw_ctf_load_high(cursor, at, count, field->is_big_endian) >> (64 - count);
    uint64_t reversed = 0;

    if (!field->type->is_reversed)
        return value;
    for (unsigned i = 0; i < count; i++)
        reversed = reversed << 1 | (value >> i & 1);
    return reversed;
}

/* LEB128. Of a tenth byte, only one bit is left for the value. */
static bool read_varint(struct tw_ctf_cursor *cursor, const struct tw_ctf_field *field,
                        uint64_t *value)
{
    unsigned bits = 0;
    uint8_t byte;

    *value = 0;
    do {
        if (!tw_ctf_skip(cursor, 8))
            return false;
        byte = *tw_ctf_byte_at(cursor, cursor->at - 8);
        if (bits == 63 && byte && byte != (field->is_signed ? 0x7f : 1))
            return tw_ctf_fault(cursor, TW_CTF_LONG_VARINT);
        *value |= (uint64_t)(byte & ~VARINT_MORE) << bits;
        bits += VARINT_BITS;
    } while (byte & VARINT_MORE);
    if (field->is_signed && byte & VARINT_SIGN && bits < 64)
        *value |= UINT64_MAX << bits;
    tw_ctf_keep(cursor, field, *value, TW_MIN(bits, 64));
    return true;
}

bool tw_ctf_read_integer(struct tw_ctf_cursor *cursor, const struct tw_ctf_field *field,
                         uint64_t *value)
{
    unsigned bits = (unsigned)TW_MIN(field->length, 64);
    uint64_t at = cursor->at;

    if (field->kind == TW_CTF_VARINT)
        return read_varint(cursor, field, value);
    TW_ASSERT(bits > 0);
    if (!tw_ctf_skip(cursor, field->length))
        return false;
    *value = 0;
    for (uint64_t done = 0; done < field->length; done += 64)
        *value |=
            tw_ctf_bits_of(cursor, field, at, done, (unsigned)TW_MIN(field->length - done, 64));
    if (field->type->is_boolean)
        *value = *value != 0;
    else if (field->is_signed)
        *value = (uint64_t)((int64_t)(*value << (64 - bits)) >> (64 - bits));
    tw_ctf_keep(cursor, field, *value, bits);
    return true;
}

size_t tw_ctf_wide_text_bytes(struct tw_str text, unsigned unit_bytes)
{
    size_t size = 0;

    while (size + unit_bytes <= text.size && memcmp(text.data + size, "\0\0\0", unit_bytes) != 0)
        size += unit_bytes;
    return size;
}
