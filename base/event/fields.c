/* An added field is stored as its type, its sized name, and a varint or sized text. */
#include "base/event/fields.h"

#include <inttypes.h>

#include "base/bytes16.h"
#include "base/event/layout.h"
#include "base/text/decimal.h"

enum { MAX_FIELD_BYTES = (1 << 24) - 1, FRAMING_BYTES = 1 + 2 * TW_VARINT_MAX_BYTES };

static inline uint8_t *put_sized(uint8_t *to, struct tw_str text)
{
    to = tw_varint_put(to, text.size);
    return text.size ? mempcpy(to, text.data, text.size) : to;
}

__attribute__((always_inline)) static inline void add(struct tw_batch *batch,
                                                      const struct tw_field *field)
{
    size_t most = FRAMING_BYTES + field->name.size +
                  (tw_field_holds_text(field->type) ? field->text.size : 0);

    if (batch->fields.failed || !batch->events.count)
        return;
    struct tw_event *event = tw_array_last(&batch->events);

    if (event->fields_size + most > MAX_FIELD_BYTES) {
        tw_notes_warn(&batch->notes, TW_WARN_OVERSIZED_FIELDS, 1, TW_TIME(event->ts_ns));
        return;
    }
    uint8_t *to = tw_buffer_room(&batch->fields, most);

    if (!to)
        return;
    *to++ = field->type;
    to = put_sized(to, field->name);
    if (tw_field_holds_text(field->type))
        to = put_sized(to, field->text);
    else
        to = tw_varint_put(to, field->type == TW_FIELD_INTEGER ? tw_zigzag(field->integer)
                                                               : field->bits);
    tw_buffer_wrote(&batch->fields, to);
    event->fields_size = batch->fields.size - event->fields_at;
}

void tw_fields_add(struct tw_batch *batch, const struct tw_field *field)
{
    add(batch, field);
}

void tw_fields_add_text(struct tw_batch *batch, struct tw_str name, struct tw_str text)
{
    add(batch, &(struct tw_field){ name, TW_FIELD_TEXT, .text = text });
}

void tw_fields_add_integer(struct tw_batch *batch, struct tw_str name, int64_t value)
{
    add(batch, &(struct tw_field){ name, TW_FIELD_INTEGER, .integer = value });
}

struct tw_fields tw_fields_of(const struct tw_batch *batch, const struct tw_event *event)
{
    struct tw_fields fields = tw_added_fields_of(batch, event);

    fields.layout = tw_batch_text(batch, event->layout);
    return fields;
}

bool tw_fields_next(struct tw_fields *fields, struct tw_field *field)
{
    struct tw_decoder *in = &fields->added;

    if (fields->layout.size) {
        const struct tw_layout_part part = tw_layout_take(&fields->layout);

        tw_layout_field(fields->batch, fields->event, &part, field);
        return true;
    }
    if (!tw_decoder_left(in))
        return false;
    field->type = tw_decode_below(in, TW_FIELD_JSON + 1);
    field->name = tw_decode_sized(in);
    if (tw_field_holds_text(field->type))
        field->text = tw_decode_sized(in);
    else if (field->type == TW_FIELD_INTEGER)
        field->integer = tw_decode_signed(in);
    else
        field->bits = tw_decode_varint(in);
    return !in->failed;
}

/* One bit for each of the next sixteen places at which a field of this name may begin. */
static inline unsigned likely_starts(struct tw_str layout, struct tw_str name)
{
    if (layout.size < name.size + TW_VECTOR_BYTES)
        return (1U << (layout.size - name.size)) - 1;
    return tw_bytes16_bits((tw_bytes16_at(layout.data) == (signed char)name.data[0]) &
                           (tw_bytes16_at(layout.data + name.size) == '='));
}

/* The layout from the first field of this name on. Searching is much faster than parsing. */
static struct tw_str layout_from(struct tw_str layout, struct tw_str name)
{
    for (size_t at = 0; name.size && at + name.size < layout.size; at += TW_VECTOR_BYTES) {
        for (unsigned starts = likely_starts(tw_str_skip(layout, at), name); starts;
             starts &= starts - 1) {
            struct tw_str rest = tw_str_skip(layout, at + (size_t)__builtin_ctz(starts));

            if (rest.data[name.size] == '=' && (rest.data == layout.data || rest.data[-1] == ' ') &&
                tw_same_name((struct tw_str){ rest.data, name.size }, name))
                return rest;
        }
    }
    return TW_STR("");
}

bool tw_fields_find(const struct tw_batch *batch, const struct tw_event *event,
                    struct tw_str wanted, struct tw_field *field)
{
    struct tw_fields fields = tw_fields_of(batch, event);

    fields.layout = layout_from(fields.layout, wanted);
    while (tw_fields_next(&fields, field)) {
        if (tw_same_name(field->name, wanted))
            return true;
    }
    return false;
}

int tw_layout_name_slot(struct tw_str layout, struct tw_str wanted)
{
    struct tw_str source = layout_from(layout, wanted);
    int64_t slot;

    tw_str_take_until(&source, '=');
    return tw_str_take_char(&source, 's') && tw_str_take_digits(&source, &slot)
               ? (int)(slot % TW_EVENT_NAME_SLOTS)
               : -1;
}

static bool parse_unsigned(struct tw_str word, uint64_t *bits)
{
    if (tw_str_starts(word, TW_STR("0x")))
        return tw_str_take_hex(&word, bits) && !word.size;
    *bits = 0;
    for (size_t i = 0; i < word.size; i++) {
        if (!tw_is_digit(word.data[i]) || __builtin_mul_overflow(*bits, 10, bits) ||
            __builtin_add_overflow(*bits, word.data[i] - '0', bits))
            return false;
    }
    return word.size;
}

/* The field with its text read as a number. It stays text if it is none. */
static struct tw_field as_number(struct tw_field field)
{
    if (!tw_field_holds_text(field.type))
        return field;
    struct tw_str rest = tw_str_trim(field.text);
    struct tw_str word = tw_str_take_until(&rest, ' ');
    struct tw_field number = { field.name, TW_FIELD_INTEGER, .integer = 0 };

    if (tw_str_to_int(word, &number.integer))
        return number;
    number.integer = tw_str_equal(word, TW_STR("true"));
    if (number.integer || tw_str_equal(word, TW_STR("false")))
        return number;
    number.type = TW_FIELD_UNSIGNED;
    if (parse_unsigned(word, &number.bits))
        return number;
    number.type = TW_FIELD_REAL;
    return tw_str_to_real(word, &number.real) ? number : field;
}

bool tw_field_to_integer(const struct tw_field *field, int64_t *value)
{
    const double exact = 0x1p53; /* Past it, a real may have been rounded. */
    struct tw_field number = as_number(*field);

    if (tw_field_holds_text(number.type))
        return false;
    if (number.type != TW_FIELD_REAL)
        *value = number.integer;
    else if (number.real >= -exact && number.real <= exact &&
             number.real == (double)(int64_t)number.real)
        *value = (int64_t)number.real;
    else
        return false;
    return true;
}

bool tw_field_to_real(const struct tw_field *field, double *value)
{
    struct tw_field number = as_number(*field);

    if (tw_field_holds_text(number.type))
        return false;
    if (number.type == TW_FIELD_REAL)
        *value = number.real;
    else
        *value = number.type == TW_FIELD_INTEGER ? (double)number.integer : (double)number.bits;
    return true;
}

void tw_field_format(const struct tw_field *field, struct tw_buffer *out)
{
    switch (field->type) {
    case TW_FIELD_TEXT:
    case TW_FIELD_JSON:
        tw_buffer_add_str(out, field->text);
        break;
    case TW_FIELD_INTEGER:
        tw_buffer_add_integer(out, field->integer);
        break;
    case TW_FIELD_UNSIGNED:
        tw_buffer_printf(out, "%" PRIu64, field->bits);
        break;
    case TW_FIELD_HEX:
        tw_buffer_printf(out, "0x%" PRIx64, field->bits);
        break;
    case TW_FIELD_REAL:
        tw_buffer_add_real(out, field->real);
        break;
    }
}
