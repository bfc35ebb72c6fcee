#include "base/text/csv.h"

#include "base/text/escape.h"

/* Spreadsheets skip blanks before a formula. An apostrophe gets another, so it can be undone. */
static bool needs_apostrophe(struct tw_str text)
{
    struct tw_str rest = tw_str_trim(text);

    return text.size && ((text.data[0] && strchr("'\t\r\n", text.data[0])) ||
                         (rest.size && rest.data[0] && strchr("=+-@", rest.data[0])));
}

/* Text is always quoted, which tells an empty one from null and keeps ';' from splitting it. */
static void add_cell(struct tw_buffer *out, struct tw_cell cell)
{
    if (cell.type != TW_CELL_TEXT) {
        tw_cell_format(cell, out);
        return;
    }
    tw_buffer_add_str(out, needs_apostrophe(cell.text) ? TW_STR("\"'") : TW_STR("\""));
    for (struct tw_str rest = cell.text; rest.size;) {
        size_t before = rest.size;
        struct tw_str part = tw_str_take_until(&rest, '"');

        tw_buffer_add_escaped(out, part, "\t\n");
        if (part.size < before)
            tw_buffer_add_str(out, TW_STR("\"\""));
    }
    tw_buffer_add_byte(out, '"');
}

static bool is_plain_word(struct tw_str text)
{
    for (size_t i = 0; i < text.size; i++) {
        char letter = (char)(text.data[i] | ('a' ^ 'A'));

        if (text.data[i] != '_' && (letter < 'a' || letter > 'z'))
            return false;
    }
    return text.size;
}

static void add_line(struct tw_buffer *out, const struct tw_cell *cells, size_t count,
                     bool is_heading)
{
    size_t start = out->size;

    for (size_t i = 0; i < count; i++) {
        if (i)
            tw_buffer_add_byte(out, ',');
        if (is_heading && is_plain_word(cells[i].text))
            tw_buffer_add_str(out, cells[i].text);
        else
            add_cell(out, cells[i]);
    }
    if (out->size == start) /* Readers skip an empty line. */
        tw_buffer_add_str(out, TW_STR("\"\""));
    tw_buffer_add_byte(out, '\n');
}

void tw_csv_add_heading(struct tw_buffer *out, const struct tw_cell *names, size_t count)
{
    add_line(out, names, count, true);
}

void tw_csv_add_row(struct tw_buffer *out, const struct tw_cell *cells, size_t count)
{
    add_line(out, cells, count, false);
}
