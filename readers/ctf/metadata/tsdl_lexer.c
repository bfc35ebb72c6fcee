#include "readers/ctf/metadata/tsdl_lexer.h"

#include "base/text/json_scanner.h"

static bool is_in_word(char c)
{
    return ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') || c == '_' || tw_is_digit(c);
}

static void pass(struct tw_tsdl_lexer *lexer, size_t count)
{
    for (size_t i = 0; i < count; i++)
        lexer->line += lexer->rest.data[i] == '\n';
    lexer->rest = tw_str_skip(lexer->rest, count);
}

static void pass_comment(struct tw_tsdl_lexer *lexer, struct tw_str end)
{
    const char *found = tw_str_find(lexer->rest, end);

    pass(lexer, found ? (size_t)(found - lexer->rest.data) + end.size : lexer->rest.size);
}

/* Some writers count the NUL after their text, or pad it with more. */
static void pass_space(struct tw_tsdl_lexer *lexer)
{
    while (lexer->rest.size) {
        char c = lexer->rest.data[0];

        if (c == ' ' || (c >= '\t' && c <= '\r') || !c)
            pass(lexer, 1);
        else if (tw_str_take(&lexer->rest, TW_STR("/*")))
            pass_comment(lexer, TW_STR("*/"));
        else if (tw_str_take(&lexer->rest, TW_STR("//")))
            pass_comment(lexer, TW_STR("\n"));
        else
            break;
    }
}

/* Takes up to `most` digits. False if there is none, or they overflow. */
static bool take_digits(struct tw_str *text, unsigned base, size_t most, uint64_t *value)
{
    size_t count = 0;

    for (*value = 0; count < text->size && count < most; count++) {
        char c = text->data[count];
        unsigned digit = tw_is_digit(c)  ? (unsigned)(c - '0')
                         : is_in_word(c) ? (unsigned)((c | 0x20) - 'a' + 10)
                                         : base;

        if (digit >= base)
            break;
        if (__builtin_mul_overflow(*value, base, value) ||
            __builtin_add_overflow(*value, digit, value))
            return false;
    }
    *text = tw_str_skip(*text, count);
    return count;
}

static bool parse_number(struct tw_str text, uint64_t *value)
{
    bool is_hex = tw_str_take(&text, TW_STR("0x")) || tw_str_take(&text, TW_STR("0X"));
    bool is_binary = !is_hex && tw_str_take(&text, TW_STR("0b"));
    unsigned base = is_hex ? 16 : is_binary ? 2 : text.data[0] == '0' ? 8 : 10;

    if (!take_digits(&text, base, SIZE_MAX, value))
        return false;
    while (text.size && strchr("uUlL", text.data[0]))
        text = tw_str_skip(text, 1);
    return !text.size;
}

static void take_string(struct tw_tsdl_lexer *lexer)
{
    struct tw_str rest = lexer->rest;
    size_t end = 1;

    while (end < rest.size && rest.data[end] != rest.data[0])
        end += rest.data[end] == '\\' ? 2 : 1;
    if (end < rest.size) {
        lexer->token = TW_TSDL_STRING;
        lexer->text = (struct tw_str){ rest.data + 1, end - 1 };
    }
    pass(lexer, TW_MIN(end + 1, rest.size));
}

void tw_tsdl_next(struct tw_tsdl_lexer *lexer)
{
    pass_space(lexer);
    lexer->token = TW_TSDL_END;
    lexer->text = TW_STR("");
    if (!lexer->rest.size)
        return;
    if (tw_str_starts(lexer->rest, TW_STR("L\"")))
        pass(lexer, 1);
    struct tw_str rest = lexer->rest;
    size_t size = 0;

    if (rest.data[0] == '"' || rest.data[0] == '\'') {
        take_string(lexer);
        return;
    }
    while (size < rest.size && is_in_word(rest.data[size]))
        size++;
    lexer->token = size ? TW_TSDL_WORD : TW_TSDL_SYMBOL;
    if (!size)
        size = tw_str_starts(rest, TW_STR("...")) ? 3 : tw_str_starts(rest, TW_STR(":=")) ? 2 : 1;
    lexer->text = (struct tw_str){ rest.data, size };
    lexer->rest = tw_str_skip(rest, size);
    if (tw_is_digit(rest.data[0]))
        lexer->token = parse_number(lexer->text, &lexer->number) ? TW_TSDL_NUMBER : TW_TSDL_SYMBOL;
}

/* `*text` is what follows a backslash, and is not empty. */
static uint8_t take_escape(struct tw_str *text)
{
    static const char letters[] = "abfnrtv";
    const char *letter = memchr(letters, text->data[0], sizeof letters - 1);
    uint8_t first = (uint8_t)text->data[0];
    uint64_t value;

    if (take_digits(text, 8, 3, &value))
        return (uint8_t)value;
    *text = tw_str_skip(*text, 1);
    if ((first | 0x20) == 'x' && take_digits(text, 16, 2, &value))
        return (uint8_t)value;
    return letter ? (uint8_t) "\a\b\f\n\r\t\v"[letter - letters] : first;
}

void tw_tsdl_unescape(struct tw_str text, struct tw_buffer *out)
{
    while (text.size) {
        uint8_t byte = (uint8_t)text.data[0];

        if (tw_str_starts(text, TW_STR("\\u"))) {
            tw_unescape_one(&text, out);
            continue;
        }
        text = tw_str_skip(text, 1);
        if (byte == '\\' && text.size)
            byte = take_escape(&text);
        if (!byte)
            return;
        tw_buffer_add_byte(out, byte);
    }
}
