#include "base/text/json_scanner.h"

enum { HIGH_SURROGATE = 0xd800, LOW_SURROGATE = 0xdc00, SURROGATE_BITS = 10, REPLACEMENT = 0xfffd };

bool tw_scanner_pad(struct tw_buffer *text, struct tw_error *err)
{
    uint8_t *room = tw_buffer_room(text, TW_SCANNER_PADDING_BYTES);

    if (room)
        memset(room, 0, TW_SCANNER_PADDING_BYTES);
    return tw_buffer_check(text, err);
}

/* A lost quote turns strings inside out, which shows in what comes after one. */
static bool pass_inner_string(struct tw_scanner *scanner)
{
    struct tw_token string;

    if (!tw_scan_string(scanner, &string))
        return false;
    char next = tw_scan_next(scanner);

    return next == ':' || next == ',' || next == '}' || next == ']';
}

bool tw_scan_nested(struct tw_scanner scanner, const char **after)
{
    size_t depth = 0;
    bool sound = true;

    do {
        char c = *scanner.at;

        if (c == '"') {
            sound = pass_inner_string(&scanner);
        } else if (c == '\0') {
            sound = false;
        } else {
            depth += c == '{' || c == '[';
            depth -= c == '}' || c == ']';
            scanner.at++;
        }
    } while (sound && depth);
    *after = scanner.at;
    return sound;
}

/* Takes "\uXXXX". */
static bool take_code_unit(struct tw_str *text, uint64_t *unit)
{
    enum { DIGITS = 4 };
    struct tw_str rest = *text;

    if (!tw_str_take(&rest, TW_STR("\\u")) || rest.size < DIGITS || rest.data[1] == 'x')
        return false;
    struct tw_str digits = { rest.data, DIGITS };

    if (!tw_str_take_hex(&digits, unit) || digits.size)
        return false;
    *text = tw_str_skip(rest, DIGITS);
    return true;
}

static bool is_surrogate(uint64_t unit, uint64_t half)
{
    return unit >> SURROGATE_BITS == half >> SURROGATE_BITS;
}

static uint64_t complete_code_point(struct tw_str *text, uint64_t unit)
{
    struct tw_str rest = *text;
    uint64_t low;

    if (!is_surrogate(unit, HIGH_SURROGATE))
        return is_surrogate(unit, LOW_SURROGATE) ? REPLACEMENT : unit;
    if (!take_code_unit(&rest, &low) || !is_surrogate(low, LOW_SURROGATE))
        return REPLACEMENT;
    *text = rest;
    return 0x10000 + ((unit - HIGH_SURROGATE) << SURROGATE_BITS) + (low - LOW_SURROGATE);
}

static void add_utf8(struct tw_buffer *out, uint64_t point)
{
    static const uint8_t lead[] = { 0, 0xc0, 0xe0, 0xf0 };
    unsigned more = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);

    tw_buffer_add_byte(out, (uint8_t)(lead[more] | point >> 6 * more));
    while (more-- > 0)
        tw_buffer_add_byte(out, (uint8_t)(0x80 | (point >> 6 * more & 0x3f)));
}

static const char letters[] = "n\"\\/tbfr";

void tw_unescape_one(struct tw_str *text, struct tw_buffer *out)
{
    static const char meanings[] = "\n\"\\/\t\b\f\r";
    const char *letter = text->size > 1 ? memchr(letters, text->data[1], sizeof letters - 1) : NULL;
    uint64_t unit;

    if (letter) {
        tw_buffer_add_byte(out, (uint8_t)meanings[letter - letters]);
        *text = tw_str_skip(*text, 2);
    } else if (take_code_unit(text, &unit)) {
        add_utf8(out, complete_code_point(text, unit));
    } else {
        tw_buffer_add_byte(out, '\\');
        *text = tw_str_skip(*text, 1);
    }
}

/* A string with an escape that JSON lacks was written with no escaping, as Windows paths often are.
 */
static bool was_escaped(struct tw_str text)
{
    uint64_t unit;

    if (memchr(text.data, '"', text.size)) /* That can only be there behind a backslash. */
        return true;
    for (const char *escape; (escape = memchr(text.data, '\\', text.size));) {
        text = tw_str_between(escape, tw_str_end(text));
        if (text.size > 1 && memchr(letters, text.data[1], sizeof letters - 1))
            text = tw_str_skip(text, 2);
        else if (!take_code_unit(&text, &unit))
            return false;
    }
    return true;
}

void tw_token_append(const struct tw_token *token, struct tw_buffer *out)
{
    struct tw_str text = token->type ? token->text : TW_STR("");
    bool has_escapes = token->type == TW_TOKEN_ESCAPED && was_escaped(text);
    const char *escape;

    while (has_escapes && (escape = memchr(text.data, '\\', text.size))) {
        tw_buffer_add_str(out, tw_str_between(text.data, escape));
        text = tw_str_between(escape, tw_str_end(text));
        tw_unescape_one(&text, out);
    }
    tw_buffer_add_str(out, text);
}
