/* The protobuf wire format. A malformed message ends early, and sets the caller's `*malformed`. */
#pragma once

#include "base/hash.h"
#include "base/varint.h"

enum tw_wire_type { TW_WIRE_VARINT = 0, TW_WIRE_64 = 1, TW_WIRE_BYTES = 2, TW_WIRE_32 = 5 };

/* Walks the fields of a message. */
struct tw_wire {
    struct tw_decoder in;
    bool *malformed;
    uint32_t number;
    enum tw_wire_type type;
    uint64_t value;      /* 0 for bytes. */
    struct tw_str bytes; /* Empty for a number. */
};

static inline struct tw_wire tw_wire_of(struct tw_str message, bool *malformed)
{
    return (struct tw_wire){ .in = tw_decoder_of(message), .malformed = malformed };
}

static inline uint64_t tw_wire_fixed(struct tw_decoder *in, size_t size)
{
    struct tw_str bytes = tw_decode_bytes(in, size);

    return bytes.size == 8 ? tw_load64(bytes.data) : bytes.size ? tw_load32(bytes.data) : 0;
}

/* As tw_decode_varint(), which is slow near the end of a message, where most numbers of a small
 * one lie. */
__attribute__((always_inline)) static inline uint64_t tw_wire_varint(struct tw_decoder *in)
{
    if (in->at < in->end && in->at[0] < 0x80)
        return *in->at++;
    if (tw_decoder_left(in) >= 2 && in->at[1] < 0x80) {
        in->at += 2;
        return (in->at[-2] & 0x7fU) | (unsigned)in->at[-1] << 7;
    }
    return tw_decode_varint(in);
}

__attribute__((always_inline)) static inline bool tw_wire_next(struct tw_wire *field)
{
    struct tw_decoder *in = &field->in;

    if (in->at == in->end)
        return false;
    uint64_t tag = tw_wire_varint(in);

    field->number = (uint32_t)(tag >> 3);
    field->type = tag & 7;
    field->value = 0;
    field->bytes = TW_STR("");
    if (field->type == TW_WIRE_VARINT)
        field->value = tw_wire_varint(in);
    else if (field->type == TW_WIRE_BYTES)
        field->bytes = tw_decode_bytes(in, tw_wire_varint(in));
    else if (field->type == TW_WIRE_64 || field->type == TW_WIRE_32)
        field->value = tw_wire_fixed(in, field->type == TW_WIRE_64 ? 8 : 4);
    else
        tw_decoder_fail(in);
    if (TW_UNLIKELY(in->failed || !field->number || tag > UINT32_MAX)) {
        tw_decoder_fail(in);
        *field->malformed = true;
        return false;
    }
    return true;
}

/* Goes on to the next field with this number. */
static inline bool tw_wire_find(struct tw_wire *field, uint32_t number)
{
    while (tw_wire_next(field)) {
        if (field->number == number)
            return true;
    }
    return false;
}

static inline double tw_wire_real(uint64_t bits)
{
    double value;

    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline double tw_wire_float(uint64_t bits)
{
    float value;

    memcpy(&value, &(uint32_t){ (uint32_t)bits }, sizeof value);
    return value;
}

/* A message's fields by their numbers, below 64. Of a repeated one it has the last. */
struct tw_message {
    struct tw_str whole;
    bool *malformed;
    uint64_t present;             /* A bit for each number; bit 0 for any number above 63. */
    uint64_t repeated;            /* The same for those that occur more than once. */
    struct tw_wire_value {        /* Set only where present. */
        const char *bytes;        /* NULL for a number. */
        uint64_t value;           /* Or else the size. */
        const uint8_t *from, *to; /* Where this occurrence lies, with its tag. */
    } fields[64];
};

void tw_message_read(struct tw_message *message, struct tw_str bytes, bool *malformed);

static inline bool tw_has(const struct tw_message *message, unsigned number)
{
    return message->present >> number & 1;
}

/* Each of these gives 0 or nothing for a field that is absent or of another type. */
static inline uint64_t tw_uint(const struct tw_message *message, unsigned number)
{
    return tw_has(message, number) && !message->fields[number].bytes ? message->fields[number].value
                                                                     : 0;
}

static inline int64_t tw_int(const struct tw_message *message, unsigned number)
{
    return (int64_t)tw_uint(message, number);
}

static inline struct tw_str tw_bytes(const struct tw_message *message, unsigned number)
{
    if (!tw_has(message, number) || !message->fields[number].bytes)
        return TW_STR("");
    return (struct tw_str){ message->fields[number].bytes, message->fields[number].value };
}

static inline void tw_message_enter(struct tw_message *inner, const struct tw_message *outer,
                                    unsigned number)
{
    tw_message_read(inner, tw_bytes(outer, number), outer->malformed);
}

/* A walk for tw_wire_find() with the same number. It passes as few other fields as it can. */
static inline struct tw_wire tw_message_walk(const struct tw_message *message, unsigned number)
{
    struct tw_wire walk = tw_wire_of(TW_STR(""), message->malformed);

    if (tw_has(message, number))
        walk.in = (struct tw_decoder){ message->repeated >> number & 1
                                           ? (const uint8_t *)message->whole.data
                                           : message->fields[number].from,
                                       message->fields[number].to };
    return walk;
}

/* Walks a repeated number, packed or not. */
struct tw_numbers {
    struct tw_wire field;
    struct tw_decoder packed;
    uint32_t number;
    bool is_fixed; /* Packed as 8 bytes each. */
};

static inline struct tw_numbers tw_numbers_of(const struct tw_message *message, unsigned number,
                                              bool is_fixed)
{
    return (struct tw_numbers){ tw_message_walk(message, number), { 0 }, number, is_fixed };
}

static inline bool tw_numbers_next(struct tw_numbers *numbers, uint64_t *value)
{
    while (numbers->packed.at == numbers->packed.end) {
        if (!tw_wire_find(&numbers->field, numbers->number))
            return false;
        *value = numbers->field.value;
        if (numbers->field.type != TW_WIRE_BYTES)
            return true;
        numbers->packed = tw_decoder_of(numbers->field.bytes);
    }
    *value =
        numbers->is_fixed ? tw_wire_fixed(&numbers->packed, 8) : tw_wire_varint(&numbers->packed);
    *numbers->field.malformed |= numbers->packed.failed;
    return !numbers->packed.failed;
}

/* Whether `bytes` is well formed as a message, not looking into its fields. */
bool tw_wire_is_message(struct tw_str bytes);
