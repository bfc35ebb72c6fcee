/* A place among a packet's bits, and the reading of single fields there. A read is from an aligned
 * place, and either stays within bounds or fails with a fault. */
#pragma once

#include "readers/ctf/decoder/field.h"

/* So many bytes past the end must be readable. Their values do not matter. */
enum { TW_CTF_PADDING_BYTES = 16 };

#define TW_CTF_MAX_RECORD_COST TW_MIB(32)

enum tw_ctf_fault {
    TW_CTF_OVERRUN,
    TW_CTF_NO_OPTION,
    TW_CTF_LONG_VARINT,
    TW_CTF_TOO_COSTLY,
    TW_CTF_NO_MEMORY,
};

struct tw_ctf_cursor {
    const uint8_t *bytes; /* Those of the packet from `first_byte` on. */
    uint64_t first_byte;
    uint64_t at, end; /* Bits from the packet's start, below 2^62. */
    uint64_t cost_left;
    enum tw_ctf_fault fault;

    /* What fields with roles have told. */
    uint64_t clock;
    unsigned roles_met;
    uint64_t by_role[TW_CTF_ROLES]; /* For a UUID, the byte at which it lies. */
    uint8_t role_bits[TW_CTF_ROLES];

    uint64_t slots[TW_CTF_SLOTS];
};

static inline bool tw_ctf_fault(struct tw_ctf_cursor *cursor, enum tw_ctf_fault fault)
{
    cursor->fault = fault;
    return false;
}

static inline const uint8_t *tw_ctf_byte_at(const struct tw_ctf_cursor *cursor, uint64_t at)
{
    return cursor->bytes + (at / 8 - cursor->first_byte);
}

static inline bool tw_ctf_skip(struct tw_ctf_cursor *cursor, uint64_t bits)
{
    if (TW_UNLIKELY(cursor->at + bits > cursor->end))
        return tw_ctf_fault(cursor, TW_CTF_OVERRUN);
    cursor->at += bits;
    return true;
}

static inline bool tw_ctf_pay(struct tw_ctf_cursor *cursor, uint64_t cost)
{
    if (TW_UNLIKELY(cost > cursor->cost_left))
        return tw_ctf_fault(cursor, TW_CTF_TOO_COSTLY);
    cursor->cost_left -= cost;
    return true;
}

/* From 1 to 64 bits that lie within bounds, as the highest of a word. */
static inline uint64_t tw_ctf_load_high(const struct tw_ctf_cursor *cursor, uint64_t at,
                                        unsigned bits, bool is_big_endian)
{
    const uint8_t *from = tw_ctf_byte_at(cursor, at);
    unsigned shift = at % 8;
    uint64_t word;

    memcpy(&word, from, sizeof word);
    if (is_big_endian)
        return be64toh(word) << shift | (uint64_t)from[8] >> (8 - shift);
    word = le64toh(word) >> shift;
    if (TW_UNLIKELY(shift + bits > 64))
        word |= (uint64_t)from[8] << (64 - shift);
    return word << (64 - bits);
}

static inline uint64_t tw_ctf_low_bits(uint64_t value, unsigned bits)
{
    TW_ASSERT(bits > 0 && bits <= 64);
    return value & UINT64_MAX >> (64 - bits);
}

/* A short time replaces the clock's low bits, which have wrapped if they fall. */
static inline uint64_t tw_ctf_clock_after(uint64_t clock, uint64_t value, unsigned bits)
{
    return clock + tw_ctf_low_bits(value - clock, bits);
}

static inline void tw_ctf_keep(struct tw_ctf_cursor *cursor, const struct tw_ctf_field *field,
                               uint64_t value, unsigned bits)
{
    cursor->slots[field->slot] = value;
    if (!field->roles)
        return;
    cursor->roles_met |= field->roles;
    if (field->roles & TW_CTF_ROLE(CLOCK))
        cursor->clock = tw_ctf_clock_after(cursor->clock, value, bits);
    for (unsigned roles = field->roles & ~TW_CTF_ROLE(CLOCK); roles; roles &= roles - 1) {
        cursor->by_role[__builtin_ctz(roles)] = value;
        cursor->role_bits[__builtin_ctz(roles)] = (uint8_t)bits;
    }
}

/* A plain integer that lies within bounds. */
static inline uint64_t tw_ctf_load(const struct tw_ctf_cursor *cursor,
                                   const struct tw_ctf_field *field, uint64_t at)
{
    unsigned bits = (unsigned)field->length;
    uint64_t high = tw_ctf_load_high(cursor, at, bits, field->is_big_endian);

    return field->is_signed ? (uint64_t)((int64_t)high >> (64 - bits)) : high >> (64 - bits);
}

/* Any integer of up to 64 bits, or a boolean. */
bool tw_ctf_read_integer(struct tw_ctf_cursor *cursor, const struct tw_ctf_field *field,
                         uint64_t *value);

/* Of a number of any width that was passed from `at` on: `count` bits, up to 64, from the bit of
 * weight 2^`lowest` upwards. */
uint64_t tw_ctf_bits_of(const struct tw_ctf_cursor *cursor, const struct tw_ctf_field *field,
                        uint64_t at, uint64_t lowest, unsigned count);

static inline uint64_t tw_ctf_length_of(const struct tw_ctf_cursor *cursor,
                                        const struct tw_ctf_field *field)
{
    return field->source ? cursor->slots[field->source] : field->length;
}

/* The size of the text before the first NUL character, or of all its whole characters. */
size_t tw_ctf_wide_text_bytes(struct tw_str text, unsigned unit_bytes);

/* A string or a text, in its own encoding, up to its first NUL. */
static inline bool tw_ctf_read_text(struct tw_ctf_cursor *cursor, const struct tw_ctf_field *field,
                                    struct tw_str *text)
{
    unsigned unit = tw_ctf_unit_bytes(field->type->encoding);
    uint64_t at = cursor->at;

    if (!tw_ctf_skip(cursor, 0))
        return false;
    uint64_t left = (cursor->end - at) / 8;
    uint64_t most = field->kind == TW_CTF_STRING ? left : tw_ctf_length_of(cursor, field);

    if (most > left)
        return tw_ctf_fault(cursor, TW_CTF_OVERRUN);
    *text = (struct tw_str){ (const char *)tw_ctf_byte_at(cursor, at), most };
    text->size = unit == 1 ? strnlen(text->data, most) : tw_ctf_wide_text_bytes(*text, unit);
    return tw_ctf_skip(cursor, 8 * (field->kind == TW_CTF_STRING ? text->size + unit : most));
}

/* Gives an array's length, and pays for its elements. */
static inline bool tw_ctf_enter_array(struct tw_ctf_cursor *cursor,
                                      const struct tw_ctf_field *field, uint64_t *count)
{
    const struct tw_ctf_field *element = field->children;

    *count = tw_ctf_length_of(cursor, field);
    if (cursor->at + (element->is_fixed ? tw_ctf_array_bits(element, *count) : 0) > cursor->end)
        return tw_ctf_fault(cursor, TW_CTF_OVERRUN);
    return field->is_fixed || tw_ctf_pay(cursor, tw_ctf_times(*count, element->cost));
}

/* Gives the selected child of a variant or an optional field, and pays for it. An optional field
 * may have none, which is TW_CTF_NO_MEANING. */
static inline bool tw_ctf_choose(struct tw_ctf_cursor *cursor, const struct tw_ctf_field *field,
                                 uint32_t *child)
{
    *child = tw_ctf_range_table_find(&field->choices, cursor->slots[field->source]);
    if (*child == TW_CTF_NO_MEANING)
        return field->kind == TW_CTF_OPTIONAL || tw_ctf_fault(cursor, TW_CTF_NO_OPTION);
    return tw_ctf_pay(cursor, field->children[*child].cost);
}
