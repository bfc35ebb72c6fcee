#include "base/text/escape.h"

wint_t tw_take_character(struct tw_str *text, struct tw_str *bytes)
{
    size_t length = tw_str_utf8_length(*text);
    wint_t code = (uint8_t)text->data[0] & (length > 1 ? 0x7fu >> length : 0xffu);

    for (size_t i = 1; i < length; i++)
        code = code << 6 | (text->data[i] & 0x3fu);
    *bytes = (struct tw_str){ text->data, TW_MAX(length, 1) };
    *text = tw_str_skip(*text, bytes->size);
    return length ? code : WEOF;
}

/* Copies the printable ASCII at the start of the text, and returns the rest. */
static struct tw_str add_printable(struct tw_buffer *out, struct tw_str text)
{
    size_t count = 0;

    while (count < text.size && text.data[count] >= ' ' && text.data[count] <= '~')
        count++;
    tw_buffer_add(out, text.data, count);
    return tw_str_skip(text, count);
}

void tw_buffer_add_utf8(struct tw_buffer *out, struct tw_str text)
{
    for (struct tw_str bytes; (text = add_printable(out, text)).size;) {
        bool is_valid = tw_take_character(&text, &bytes) != WEOF;

        tw_buffer_add_str(out, is_valid ? bytes : TW_STR("\xef\xbf\xbd"));
    }
}

/* Controls, and the marks that reorder the rest of a line. */
static bool steers_terminal(wint_t code)
{
    return code < ' ' || (code >= 0x7f && code < 0xa0) || (code >= 0x2028 && code <= 0x202e) ||
           (code >= 0x2066 && code <= 0x2069);
}

void tw_buffer_add_escaped(struct tw_buffer *out, struct tw_str text, const char *kept)
{
    for (struct tw_str bytes; (text = add_printable(out, text)).size;) {
        wint_t code = tw_take_character(&text, &bytes);

        if (code == WEOF)
            tw_buffer_printf(out, "\\x%02x", (uint8_t)bytes.data[0]);
        else if (!steers_terminal(code) || (code && strchr(kept, bytes.data[0])))
            tw_buffer_add_str(out, bytes);
        else if (code == '\n' || code == '\t')
            tw_buffer_printf(out, "\\%c", code == '\n' ? 'n' : 't');
        else
            tw_buffer_printf(out, "\\u%04x", code);
    }
}
