#include "readers/ctf/child/values.h"

#include <endian.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/text/json.h"
#include "readers/ctf/metadata.h"

static bool is_a(const bt_field *field, bt_field_class_type type)
{
    return bt_field_class_type_is(bt_field_get_class_type(field), type);
}

static const char *member_name(const bt_field_class *structure, uint64_t index)
{
    return bt_field_class_structure_member_get_name(
        bt_field_class_structure_borrow_member_by_index_const(structure, index));
}

/* Checks every member, since a trace may use the name itself. */
static bool is_packed_text(const bt_field_class *structure)
{
    uint64_t count = bt_field_class_structure_get_member_count(structure);

    if (!count || count > TW_CTF_MAX_PACKED_BYTES / 8 ||
        strcmp(member_name(structure, 0), TW_CTF_PACKED_TEXT "0") != 0)
        return false;
    for (uint64_t i = 0; i < count; i++) {
        if (bt_field_class_get_type(bt_field_class_structure_member_borrow_field_class_const(
                bt_field_class_structure_borrow_member_by_index_const(structure, i))) !=
            BT_FIELD_CLASS_TYPE_UNSIGNED_INTEGER)
            return false;
    }
    return true;
}

void tw_ctf_read_packed(const bt_field *field, struct tw_field *value, struct tw_buffer *scratch)
{
    uint64_t count = bt_field_class_structure_get_member_count(bt_field_borrow_class_const(field));

    tw_buffer_clear(scratch);
    for (uint64_t i = 0; i < count; i++) {
        uint64_t word = htole64(bt_field_integer_unsigned_get_value(
            bt_field_structure_borrow_member_field_by_index_const(field, i)));

        tw_buffer_add(scratch, &word, sizeof word);
    }
    value->type = TW_FIELD_TEXT;
    value->text = tw_buffer_str(scratch);
    value->text.size = strnlen(value->text.data, value->text.size);
}

enum tw_ctf_form tw_ctf_form_of(const bt_field_class *class, bool with_labels)
{
    bt_field_class_type type = bt_field_class_get_type(class);

    if (type == BT_FIELD_CLASS_TYPE_STRING)
        return TW_CTF_STRING;
    if (type == BT_FIELD_CLASS_TYPE_STRUCTURE && is_packed_text(class))
        return TW_CTF_PACKED;
    if (!bt_field_class_type_is(type, BT_FIELD_CLASS_TYPE_INTEGER))
        return TW_CTF_ANY;
    if (with_labels && bt_field_class_type_is(type, BT_FIELD_CLASS_TYPE_ENUMERATION))
        return TW_CTF_LABEL;
    bool is_signed = bt_field_class_type_is(type, BT_FIELD_CLASS_TYPE_SIGNED_INTEGER);

    if (bt_field_class_integer_get_preferred_display_base(class) ==
        BT_FIELD_CLASS_INTEGER_PREFERRED_DISPLAY_BASE_HEXADECIMAL)
        return is_signed ? TW_CTF_SIGNED_HEX : TW_CTF_HEX;
    if (is_signed)
        return TW_CTF_SIGNED;
    return bt_field_class_integer_get_field_value_range(class) < 64 ? TW_CTF_NARROW
                                                                    : TW_CTF_UNSIGNED;
}

bool tw_ctf_integer_of(const bt_field *field, int64_t *value)
{
    if (is_a(field, BT_FIELD_CLASS_TYPE_SIGNED_INTEGER))
        *value = bt_field_integer_signed_get_value(field);
    else if (is_a(field, BT_FIELD_CLASS_TYPE_UNSIGNED_INTEGER))
        *value = (int64_t)bt_field_integer_unsigned_get_value(field);
    else
        return false;
    return true;
}

static bool read_label(const bt_field *field, struct tw_field *value)
{
    bt_field_class_enumeration_mapping_label_array labels;
    uint64_t count = 0;

    if (is_a(field, BT_FIELD_CLASS_TYPE_SIGNED_ENUMERATION))
        bt_field_enumeration_signed_get_mapping_labels(field, &labels, &count);
    else if (is_a(field, BT_FIELD_CLASS_TYPE_UNSIGNED_ENUMERATION))
        bt_field_enumeration_unsigned_get_mapping_labels(field, &labels, &count);
    if (count != 1)
        return false;
    value->type = TW_FIELD_TEXT;
    value->text = tw_str_of(labels[0]);
    return true;
}

/* What an option or a variant holds, which may be nothing. */
static const bt_field *unwrap(const bt_field *field)
{
    while (field) {
        if (is_a(field, BT_FIELD_CLASS_TYPE_OPTION))
            field = bt_field_option_borrow_field_const(field);
        else if (is_a(field, BT_FIELD_CLASS_TYPE_VARIANT))
            field = bt_field_variant_borrow_selected_option_field_const(field);
        else
            break;
    }
    return field;
}

static bool read_scalar(const bt_field *field, struct tw_field *value, struct tw_buffer *scratch)
{
    bt_field_class_type type = bt_field_get_class_type(field);
    enum tw_ctf_form form = tw_ctf_form_of(bt_field_borrow_class_const(field), false);

    if (form != TW_CTF_ANY) {
        if (!read_label(field, value))
            tw_ctf_read(field, form, value, scratch);
    } else if (bt_field_class_type_is(type, BT_FIELD_CLASS_TYPE_REAL)) {
        value->type = TW_FIELD_REAL;
        value->real = type == BT_FIELD_CLASS_TYPE_SINGLE_PRECISION_REAL
                          ? bt_field_real_single_precision_get_value(field)
                          : bt_field_real_double_precision_get_value(field);
    } else if (type == BT_FIELD_CLASS_TYPE_BOOL) {
        value->type = TW_FIELD_INTEGER;
        value->integer = bt_field_bool_get_value(field);
    } else if (type == BT_FIELD_CLASS_TYPE_BIT_ARRAY) {
        value->type = TW_FIELD_HEX;
        value->bits = bt_field_bit_array_get_value_as_integer(field);
    } else {
        return false;
    }
    return true;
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

static void write_field(struct tw_json *json, const bt_field *field);

static void write_structure(struct tw_json *json, const bt_field *field)
{
    const bt_field_class *class = bt_field_borrow_class_const(field);

    tw_json_begin_object(json, NULL);
    for (uint64_t i = 0; i < bt_field_class_structure_get_member_count(class); i++) {
        tw_json_foreign_key(json, tw_str_of(member_name(class, i)));
        write_field(json, bt_field_structure_borrow_member_field_by_index_const(field, i));
    }
    tw_json_end_object(json);
}

static void write_field(struct tw_json *json, const bt_field *field)
{
    struct tw_buffer scratch = { 0 };
    struct tw_field value;

    field = unwrap(field);
    if (field && read_scalar(field, &value, &scratch)) {
        write_scalar(json, &value);
        json->out.failed |= scratch.failed;
        tw_buffer_free(&scratch);
    } else if (field && is_a(field, BT_FIELD_CLASS_TYPE_STRUCTURE)) {
        write_structure(json, field);
    } else if (field && is_a(field, BT_FIELD_CLASS_TYPE_ARRAY)) {
        tw_json_begin_array(json, NULL);
        for (uint64_t i = 0; i < bt_field_array_get_length(field); i++)
            write_field(json, bt_field_array_borrow_element_field_by_index_const(field, i));
        tw_json_end_array(json);
#ifdef TW_HAVE_CTF2
    } else if (field && is_a(field, BT_FIELD_CLASS_TYPE_BLOB)) {
        tw_json_begin_array(json, NULL);
        for (uint64_t i = 0; i < bt_field_blob_get_length(field); i++)
            tw_json_int(json, NULL, bt_field_blob_get_data_const(field)[i]);
        tw_json_end_array(json);
#endif
    } else {
        tw_json_raw(json, NULL, TW_STR("null"));
    }
}

void tw_ctf_read_other(const bt_field *field, struct tw_field *value, struct tw_buffer *scratch)
{
    field = unwrap(field);
    if (field && read_scalar(field, value, scratch))
        return;
    tw_buffer_clear(scratch);
    struct tw_json writer = { *scratch };

    write_field(&writer, field);
    *scratch = writer.out;
    value->type = TW_FIELD_JSON;
    value->text = tw_buffer_str(scratch);
}
