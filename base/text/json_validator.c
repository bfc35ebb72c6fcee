/* Each function takes one part of the grammar from the front of `*text`. jansson would build the
 * value too, and so takes twenty times as long. */
#include "base/text/json_validator.h"

#include "base/text/json_scanner.h"

enum {
    MOST_LEVELS = 500,       /* SQLite takes 1,000, and the value may yet be put in another. */
    MOST_FINITE_DIGITS = 300 /* A double has room for 308. */
};

static void take_space(struct tw_str *text)
{
    while (text->size && tw_is_json_space(*text->data))
        *text = tw_str_skip(*text, 1);
}

static bool take_after_space(struct tw_str *text, char c)
{
    take_space(text);
    return tw_str_take_char(text, c);
}

static bool take_code_unit(struct tw_str *text, uint64_t *unit)
{
    if (text->size < 5 || text->data[0] != 'u' || (text->data[2] | 0x20) == 'x')
        return false;
    struct tw_str digits = { text->data + 1, 4 };

    *text = tw_str_skip(*text, 5);
    return tw_str_take_hex(&digits, unit) && !digits.size;
}

/* What follows a backslash. */
static bool take_escape(struct tw_str *text)
{
    uint64_t unit;

    if (text->size && *text->data && strchr("\"\\/bfnrt", *text->data)) {
        *text = tw_str_skip(*text, 1);
        return true;
    }
    if (!take_code_unit(text, &unit))
        return false;
    if (unit < 0xd800 || unit > 0xdfff)
        return true;
    return unit < 0xdc00 && tw_str_take_char(text, '\\') && take_code_unit(text, &unit) &&
           unit >= 0xdc00 && unit <= 0xdfff;
}

/* What follows the opening quote. */
static bool take_string(struct tw_str *text)
{
    for (struct tw_str rest = *text; rest.size;) {
        uint8_t byte = (uint8_t)*rest.data;

        if (byte > '"' && byte < 0x80 && byte != '\\') {
            rest = tw_str_skip(rest, 1);
            continue;
        }
        size_t length = byte < 0x80 ? byte >= ' ' : tw_str_utf8_length(rest);

        rest = tw_str_skip(rest, length);
        if (byte == '"') {
            *text = rest;
            return true;
        }
        if (!length || (byte == '\\' && !take_escape(&rest)))
            break;
    }
    return false;
}

static bool take_digits(struct tw_str *text)
{
    size_t count = 0;

    while (count < text->size && tw_is_digit(text->data[count]))
        count++;
    *text = tw_str_skip(*text, count);
    return count;
}

static bool take_number(struct tw_str *text)
{
    const char *start = text->data;
    double value;

    tw_str_take_char(text, '-');
    if (!(tw_str_take_char(text, '0') || take_digits(text)) ||
        (tw_str_take_char(text, '.') && !take_digits(text)))
        return false;
    bool has_exponent = tw_str_take_char(text, 'e') || tw_str_take_char(text, 'E');

    if (has_exponent && !tw_str_take_char(text, '-'))
        tw_str_take_char(text, '+');
    if (has_exponent && !take_digits(text))
        return false;
    return (!has_exponent && text->data - start <= MOST_FINITE_DIGITS) ||
           tw_str_to_real(tw_str_between(start, text->data), &value);
}

static bool take_value(struct tw_str *text, unsigned level)
{
    if (take_after_space(text, '"'))
        return take_string(text);
    bool is_object = tw_str_take_char(text, '{');
    char closing = is_object ? '}' : ']';

    if (!is_object && !tw_str_take_char(text, '['))
        return tw_str_take(text, TW_STR("true")) || tw_str_take(text, TW_STR("false")) ||
               tw_str_take(text, TW_STR("null")) || take_number(text);
    if (level == MOST_LEVELS || take_after_space(text, closing))
        return level < MOST_LEVELS;
    do {
        if (is_object &&
            !(take_after_space(text, '"') && take_string(text) && take_after_space(text, ':')))
            return false;
        if (!take_value(text, level + 1))
            return false;
    } while (take_after_space(text, ','));
    return tw_str_take_char(text, closing);
}

bool tw_json_is_valid(struct tw_str text)
{
    bool has_value = take_value(&text, 0);

    take_space(&text);
    return has_value && !text.size;
}
