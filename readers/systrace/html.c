#include "readers/systrace/html.h"

#include "readers/common/input/lines.h"

#define WINDOW_BYTES TW_KIB(64)
#define CLOSING_TAG TW_STR("</script>")

enum { OPENING_BYTES = 256, LEAD_BYTES = 2, CLOSING_BYTES = 16 };

enum tw_opening tw_html_take_opening(struct tw_str *line)
{
    struct tw_str rest = *line;

    tw_str_take_blanks(&rest);
    if (tw_str_take(&rest, TW_STR("var linuxPerfData = \""))) {
        tw_str_take_char(&rest, '\\');
        *line = rest;
        return TW_OPENS_STRING;
    }
    if (!tw_str_take(&rest, TW_STR("<script ")) || !memchr(rest.data, '>', rest.size) ||
        !tw_str_find(tw_str_take_until(&rest, '>'), TW_STR("class=\"trace-data\"")))
        return TW_OPENS_NOTHING;
    *line = rest;
    return TW_OPENS_DATA;
}

bool tw_html_find_block(struct tw_input *input, enum tw_opening *opening, uint64_t *lines,
                        struct tw_error *err)
{
    struct tw_str ahead;

    for (bool starts_line = true; tw_input_peek(input, OPENING_BYTES, &ahead, err);) {
        struct tw_str rest = ahead;
        struct tw_str line = tw_str_take_until(&rest, '\n');
        bool ends_line = line.size < ahead.size;

        *opening = starts_line ? tw_html_take_opening(&line) : TW_OPENS_NOTHING;
        if (*opening && tw_str_trim(line).size) {
            tw_input_skip(input, (size_t)(line.data - ahead.data));
            return true;
        }
        tw_input_skip(input, ahead.size - rest.size);
        *lines += ends_line;
        starts_line = ends_line;
        if (*opening || !ahead.size)
            return true;
    }
    return false;
}

/* Systrace escapes nothing, so a marker's text may hold the tag too. The real one begins a line,
 * or has the two spaces that systrace indents it by. Gives where that lead begins, or NULL. */
static const char *find_closing(struct tw_str text)
{
    struct tw_str rest = text;

    for (const char *tag; (tag = tw_str_find(rest, CLOSING_TAG));) {
        struct tw_str before = tw_str_between(text.data, tag);

        if (tw_str_ends(before, TW_STR("  ")))
            return tag - LEAD_BYTES;
        if (tw_str_ends(before, TW_STR("\n")) || tw_str_ends(before, TW_STR("\t")))
            return tag - 1;
        rest = tw_str_between(tag + 1, tw_str_end(text));
    }
    return NULL;
}

bool tw_html_take_block(struct tw_input *input, size_t size, struct tw_buffer *out,
                        struct tw_error *err)
{
    for (bool ended = false; !ended && size > 0;) {
        size_t wanted = TW_MIN(size, WINDOW_BYTES);
        struct tw_str ahead;

        if (!tw_input_peek(input, wanted + CLOSING_BYTES, &ahead, err))
            return false;
        const char *closing = find_closing(ahead);
        size_t taken = TW_MIN(wanted, closing ? (size_t)(closing - ahead.data) : ahead.size);

        tw_buffer_add(out, ahead.data, taken);
        tw_input_skip(input, taken);
        size -= taken;
        ended = taken < wanted;
    }
    return tw_buffer_check(out, err);
}

void tw_html_unquote_lines(struct tw_buffer *text)
{
    static const struct tw_str endings[] = { TW_STR_INIT("\\n\\"), TW_STR_INIT("\\n\";"),
                                             TW_STR_INIT("\";") };
    struct tw_str rest = tw_buffer_str(text);

    for (text->size = 0; rest.size;) {
        struct tw_str line = tw_take_line(&rest);
        bool is_whole = rest.data[-1] == '\n';

        for (size_t i = 0; i < TW_ARRAY_LEN(endings); i++) {
            if (tw_str_ends(line, endings[i])) {
                line.size -= endings[i].size;
                break;
            }
        }
        memmove(text->data + text->size, line.data, line.size);
        text->size += line.size;
        if (is_whole)
            text->data[text->size++] = '\n';
    }
}
