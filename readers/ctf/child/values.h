/* The library's fields as ours. Its getters do not check types, so each class is checked once. */
#pragma once

#include <babeltrace2/babeltrace.h>

#include "base/event/fields.h"

enum tw_ctf_form {
    TW_CTF_SIGNED,
    TW_CTF_NARROW, /* Unsigned, and fits a signed integer. */
    TW_CTF_UNSIGNED,
    TW_CTF_HEX,
    TW_CTF_SIGNED_HEX,
    TW_CTF_STRING,
    TW_CTF_PACKED, /* Text, as readers/ctf/metadata.h declares it. */
    TW_CTF_LABEL,  /* An enumeration, by name where its value has exactly one. */
    TW_CTF_ANY,    /* Decided for each value: reals, options, variants, arrays and structures. */
};

enum tw_ctf_form tw_ctf_form_of(const bt_field_class *class, bool with_labels);

/* False if the field is no integer. */
bool tw_ctf_integer_of(const bt_field *field, int64_t *value);

/* For tw_ctf_read(). These write to `scratch`, which `value` then borrows. */
void tw_ctf_read_packed(const bt_field *field, struct tw_field *value, struct tw_buffer *scratch);
void tw_ctf_read_other(const bt_field *field, struct tw_field *value, struct tw_buffer *scratch);

/* Sets all of `value` but its name. */
static inline void tw_ctf_read(const bt_field *field, enum tw_ctf_form form, struct tw_field *value,
                               struct tw_buffer *scratch)
{
    static const enum tw_field_type types[] = {
        [TW_CTF_SIGNED] = TW_FIELD_INTEGER,    [TW_CTF_NARROW] = TW_FIELD_INTEGER,
        [TW_CTF_UNSIGNED] = TW_FIELD_UNSIGNED, [TW_CTF_HEX] = TW_FIELD_HEX,
        [TW_CTF_SIGNED_HEX] = TW_FIELD_HEX,    [TW_CTF_STRING] = TW_FIELD_TEXT,
    };

    if (form > TW_CTF_STRING) {
        (form == TW_CTF_PACKED ? tw_ctf_read_packed : tw_ctf_read_other)(field, value, scratch);
        return;
    }
    value->type = types[form];
    if (form == TW_CTF_STRING) {
        value->text = (struct tw_str){ bt_field_string_get_value(field), 0 };
        value->text.size = bt_field_string_get_length(field);
        if (!value->text.size)
            value->text = TW_STR("");
    } else if (form == TW_CTF_SIGNED || form == TW_CTF_SIGNED_HEX) {
        value->integer = bt_field_integer_signed_get_value(field);
    } else {
        value->bits = bt_field_integer_unsigned_get_value(field);
    }
}
