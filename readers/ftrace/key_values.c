#include "readers/ftrace/key_values.h"

#include "base/event/fields.h"

enum { MAX_COMM_BYTES = 15 };

static bool is_key_char(char c)
{
    return tw_is_digit(c) || c == '_' || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z');
}

/* The length of the key at the start of `text`, or 0 if there is none. */
static size_t key_length(struct tw_str text)
{
    size_t length = 0;

    while (length < text.size && is_key_char(text.data[length]))
        length++;
    bool assigned = length > 0 && length < text.size && text.data[length] == '=';

    return assigned && !tw_is_digit(text.data[0]) ? length : 0;
}

/* A thread's name may hold " x=y", so it ends only at a key that the kernel prints after names. */
static size_t comm_length(struct tw_str text)
{
    static const char *const followers[] = { " pid=",          " child_pid=",   " prev_pid=",
                                             " next_pid=",     " clone_flags=", " newcomm=",
                                             " oom_score_adj=" };

    for (size_t at = 0; at <= MAX_COMM_BYTES && at < text.size; at++) {
        for (size_t i = 0; text.data[at] == ' ' && i < TW_ARRAY_LEN(followers); i++) {
            if (tw_str_starts(tw_str_skip(text, at), tw_str_of(followers[i])))
                return at;
        }
    }
    return 0;
}

/* Takes all before the next " key=" or " [key=", looking from `from` on. */
static struct tw_str take_value(struct tw_str *text, size_t from)
{
    struct tw_str value = *text;

    *text = tw_str_skip(value, value.size);
    for (size_t at = from; at < value.size; at++) {
        if (value.data[at] != ' ' && value.data[at] != '\n')
            continue;
        struct tw_str after = tw_str_skip(value, at + 1);
        struct tw_str key = after;

        tw_str_take_char(&key, '[');
        if (key_length(key)) {
            *text = after;
            value.size = at;
            break;
        }
    }
    return value;
}

/* With the option `fields`, the kernel prints a number twice: "0x32c (812)". */
static void read_twice_printed(struct tw_str value, struct tw_field *field)
{
    enum { MAX_ERRNO = 4095 };
    uint64_t bits;
    int64_t number;

    if (!tw_str_ends(value, TW_STR(")")) || !tw_str_starts(value, TW_STR("0x")) ||
        !tw_str_take_hex(&value, &bits) || !tw_str_take(&value, TW_STR(" (")) ||
        !tw_str_take_int(&value, &number) || value.size != 1 || (uint8_t)bits != (uint8_t)number)
        return;
    if (bits > UINT32_MAX && number < -MAX_ERRNO) /* An address in the kernel. */
        *field = (struct tw_field){ field->name, TW_FIELD_HEX, .bits = bits };
    else
        *field = (struct tw_field){ field->name, TW_FIELD_INTEGER, .integer = number };
}

static void add_value(struct tw_batch *batch, struct tw_str key, struct tw_str value)
{
    struct tw_field field = { key, TW_FIELD_TEXT, .text = value };
    struct tw_str digits = value;
    int64_t number;
    uint64_t bits;

    if (tw_str_ends(digits, TW_STR(" [ns]")))
        digits.size -= strlen(" [ns]");
    /* Digits with a leading zero may be hexadecimal or octal, and stay text. */
    bool padded = digits.size > 1 && digits.data[0] == '0';
    bool is_hex = tw_str_starts(digits, TW_STR("0x")) || tw_str_equal(key, TW_STR("clone_flags"));

    if (is_hex && tw_str_take_hex(&digits, &bits) && !digits.size)
        field = (struct tw_field){ key, TW_FIELD_HEX, .bits = bits };
    else if (!is_hex && !padded && tw_str_to_int(digits, &number))
        field = (struct tw_field){ key, TW_FIELD_INTEGER, .integer = number };
    else
        read_twice_printed(value, &field);
    tw_fields_add(batch, &field);
}

void tw_add_key_values(struct tw_batch *batch, struct tw_str text)
{
    text = tw_str_trim(text);
    if (text.size && !key_length(text))
        tw_fields_add_text(batch, TW_STR("text"), tw_str_trim(take_value(&text, 0)));
    while (text.size) {
        bool bracketed = tw_str_take_char(&text, '[');
        struct tw_str key = tw_str_take_until(&text, '=');

        if (tw_str_ends(key, TW_STR("comm"))) {
            tw_fields_add_text(batch, key, take_value(&text, comm_length(text)));
            continue;
        }
        struct tw_str value = tw_str_trim(take_value(&text, 0));

        value.size -= tw_str_ends(value, bracketed ? TW_STR("]") : TW_STR(","));
        add_value(batch, key, value);
    }
}
