#include "readers/ctf/decoder/values.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

void tw_ctf_formatter_free(struct tw_ctf_formatter *formatter)
{
    tw_buffer_free(&formatter->json.out);
    tw_buffer_free(&formatter->text);
    for (size_t i = 0; i < TW_CTF_ENCODINGS; i++) {
        if (formatter->converters[i])
            iconv_close(formatter->converters[i]);
    }
}

/* Leaves the text in `formatter->text`, with U+FFFD for what is no character. */
static bool convert(struct tw_ctf_formatter *formatter, enum tw_ctf_encoding encoding,
                    struct tw_str text)
{
    static const char *const names[TW_CTF_ENCODINGS] = { "UTF-8", "UTF-16BE", "UTF-16LE",
                                                         "UTF-32BE", "UTF-32LE" };
    iconv_t converter = formatter->converters[encoding];
    size_t room = 2 * text.size;
    char *from = (char *)text.data;
    char *to = (char *)tw_buffer_room(&formatter->text, room);

    if (!converter && (intptr_t)(converter = iconv_open("UTF-8", names[encoding])) == -1)
        return false;
    formatter->converters[encoding] = converter;
    while (to && text.size && iconv(converter, &from, &text.size, &to, &room) == (size_t)-1) {
        from += tw_ctf_unit_bytes(encoding);
        text.size -= tw_ctf_unit_bytes(encoding);
        to = mempcpy(to, "\xef\xbf\xbd", 3);
        room -= 3;
    }
    if (to)
        tw_buffer_wrote(&formatter->text, (uint8_t *)to);
    return to;
}

/* IEEE 754, of any width. Bits of the mantissa past the 63rd are left out. */
static double real_at(const struct tw_ctf_cursor *cursor, const struct tw_ctf_field *field,
                      uint64_t at)
{
    enum { BEYOND_ANY_DOUBLE = 2000 };
    unsigned exponent_bits = field->type->exponent_bits;
    uint64_t mantissa_bits = field->length - exponent_bits - 1;
    unsigned used = (unsigned)TW_MIN(mantissa_bits, 63);
    uint64_t mantissa = used ? tw_ctf_bits_of(cursor, field, at, mantissa_bits - used, used) : 0;
    uint64_t exponent = tw_ctf_bits_of(cursor, field, at, mantissa_bits, exponent_bits);
    uint64_t highest = tw_ctf_low_bits(UINT64_MAX, exponent_bits);
    int64_t power = (int64_t)TW_MAX(exponent, 1) - (int64_t)(highest / 2) - used;
    double size = ldexp((double)(mantissa | (uint64_t)(exponent != 0) << used),
                        (int)TW_MAX(TW_MIN(power, BEYOND_ANY_DOUBLE), -BEYOND_ANY_DOUBLE));

    if (exponent == highest)
        size = mantissa ? NAN : INFINITY;
    return tw_ctf_bits_of(cursor, field, at, field->length - 1, 1) ? -size : size;
}

static void format_wide(const struct tw_ctf_cursor *cursor, const struct tw_ctf_field *field,
                        uint64_t at, struct tw_buffer *out)
{
    for (uint64_t word = (field->length + 63) / 64; word-- > 0;) {
        uint64_t bits = tw_ctf_bits_of(cursor, field, at, 64 * word,
                                       (unsigned)TW_MIN(field->length - 64 * word, 64));

        if (out->size)
            tw_buffer_printf(out, "%016" PRIx64, bits);
        else if (bits || !word)
            tw_buffer_printf(out, "0x%" PRIx64, bits);
    }
}

static bool read_integer(struct tw_ctf_cursor *cursor, const struct tw_ctf_field *field,
                         struct tw_field *value)
{
    if (!tw_ctf_read_integer(cursor, field, &value->bits))
        return false;
    uint32_t label = tw_ctf_range_table_find(&field->type->labels, value->bits);

    value->type = label == TW_CTF_NO_MEANING ? field->shown_as : TW_FIELD_TEXT;
    if (label != TW_CTF_NO_MEANING)
        value->text = tw_names_text(field->names, label);
    return true;
}

/* Text that had to be made is left in `formatter->text`. */
static bool read_scalar(struct tw_ctf_cursor *cursor, const struct tw_ctf_field *field,
                        struct tw_ctf_formatter *formatter, struct tw_field *value)
{
    uint64_t at = cursor->at;

    formatter->text.size = 0;
    value->type = TW_FIELD_TEXT;
    if (field->kind == TW_CTF_STRING || field->kind == TW_CTF_TEXT) {
        if (!tw_ctf_read_text(cursor, field, &value->text))
            return false;
        if (field->type->encoding == TW_CTF_UTF8)
            return true;
        if (!convert(formatter, field->type->encoding, value->text))
            return tw_ctf_fault(cursor, TW_CTF_NO_MEMORY);
    } else if (field->kind != TW_CTF_REAL && (field->length <= 64 || field->type->is_boolean)) {
        return read_integer(cursor, field, value);
    } else if (!tw_ctf_skip(cursor, field->length)) {
        return false;
    } else if (field->kind == TW_CTF_REAL) {
        value->type = TW_FIELD_REAL;
        value->real = real_at(cursor, field, at);
        return true;
    } else {
        format_wide(cursor, field, at, &formatter->text);
    }
    value->text = tw_buffer_str(&formatter->text);
    return true;
}

/* Moves on to what a variant or an optional field holds, which may be NULL, and aligns to it. */
static bool unwrap(struct tw_ctf_cursor *cursor, const struct tw_ctf_field **field)
{
    while (*field && ((*field)->kind == TW_CTF_VARIANT || (*field)->kind == TW_CTF_OPTIONAL)) {
        uint32_t child;

        if (!tw_ctf_choose(cursor, *field, &child))
            return false;
        *field = child == TW_CTF_NO_MEANING ? NULL : &(*field)->children[child];
    }
    if (*field)
        cursor->at = tw_ctf_align(cursor->at, (*field)->align_mask);
    return tw_ctf_skip(cursor, 0);
}

static bool is_scalar(const struct tw_ctf_field *field)
{
    return field && field->kind != TW_CTF_STRUCTURE && field->kind != TW_CTF_ARRAY;
}

static void write_scalar(struct tw_json *json, const struct tw_field *value)
{
    char digits[24];

    if (value->type == TW_FIELD_TEXT)
        tw_json_str(json, NULL, value->text);
    else if (value->type == TW_FIELD_REAL)
        tw_json_real(json, NULL, value->real);
    else if (value->type == TW_FIELD_INTEGER || value->bits <= INT64_MAX)
        tw_json_int(json, NULL, value->integer);
    else
        tw_json_raw(json, NULL,
                    (struct tw_str){
                        digits, (size_t)snprintf(digits, sizeof digits, "%" PRIu64, value->bits) });
}

static bool write_field(struct tw_ctf_cursor *cursor, const struct tw_ctf_field *field,
                        struct tw_ctf_formatter *formatter);

static bool write_structure(struct tw_ctf_cursor *cursor, const struct tw_ctf_field *field,
                            struct tw_ctf_formatter *formatter)
{
    struct tw_json *json = &formatter->json;

    tw_json_begin_object(json, NULL);
    for (const struct tw_ctf_field *member = field->children;
         member < field->children + field->count; member++) {
        size_t size = json->out.size;
        bool needs_comma = json->needs_comma;

        tw_json_foreign_key(json, member->name);
        if (!write_field(cursor, member, formatter))
            return false;
        if (member->is_hidden) {
            json->out.size = size;
            json->needs_comma = needs_comma;
        }
    }
    tw_json_end_object(json);
    return true;
}

static bool write_array(struct tw_ctf_cursor *cursor, const struct tw_ctf_field *field,
                        struct tw_ctf_formatter *formatter)
{
    uint64_t count;

    if (!tw_ctf_enter_array(cursor, field, &count))
        return false;
    tw_json_begin_array(&formatter->json, NULL);
    for (uint64_t i = 0; i < count; i++) {
        if (!write_field(cursor, field->children, formatter))
            return false;
    }
    tw_json_end_array(&formatter->json);
    return true;
}

static bool write_field(struct tw_ctf_cursor *cursor, const struct tw_ctf_field *field,
                        struct tw_ctf_formatter *formatter)
{
    struct tw_field value;

    /* Escapes are no part of a field's cost. */
    if (formatter->json.out.size > TW_CTF_MAX_RECORD_COST)
        return tw_ctf_fault(cursor, TW_CTF_TOO_COSTLY);
    if (!unwrap(cursor, &field))
        return false;
    if (!field)
        tw_json_raw(&formatter->json, NULL, TW_STR("null"));
    else if (!is_scalar(field))
        return (field->kind == TW_CTF_ARRAY ? write_array : write_structure)(cursor, field,
                                                                             formatter);
    else if (read_scalar(cursor, field, formatter, &value))
        write_scalar(&formatter->json, &value);
    else
        return false;
    return true;
}

bool tw_ctf_read_value(struct tw_ctf_cursor *cursor, const struct tw_ctf_field *field,
                       struct tw_ctf_formatter *formatter, struct tw_field *value)
{
    struct tw_buffer *out = &formatter->json.out;
    size_t start = out->size;

    if (!unwrap(cursor, &field))
        return false;
    if (is_scalar(field)) {
        if (!read_scalar(cursor, field, formatter, value))
            return false;
        if (!formatter->text.size && !formatter->text.failed)
            return true;
        tw_buffer_add_str(out, value->text);
    } else {
        formatter->json.needs_comma = false;
        value->type = TW_FIELD_JSON;
        if (!write_field(cursor, field, formatter))
            return false;
    }
    value->text = tw_str_skip(tw_buffer_str(out), start);
    return !(out->failed || formatter->text.failed) || tw_ctf_fault(cursor, TW_CTF_NO_MEMORY);
}
