#include "server/cli/report.h"

#include <locale.h>
#include <wchar.h>

#include "base/text/units.h"

enum {
    GAP_COLUMNS = 2,
    MAX_INDENT_LEVELS = 64,
    MAX_PADDED_COLUMNS = 160, /* One huge value does not widen every line. */
};

/* A table holds back this much text to find its widths. Later rows can only widen them. */
#define HELD_BYTES TW_MIB(1)

struct layout {
    size_t width;
    bool has_numbers, has_text;
};

struct tw_report {
    FILE *out;
    struct tw_report_form form;
    const struct tw_report_column *columns;
    size_t column_count, row_count;
    locale_t utf8;         /* For the widths of characters; may be missing. */
    struct tw_buffer held; /* Of each cell of a table: its width, then its sized text. */
    struct tw_buffer value, line;
    struct tw_json json;
    struct layout layouts[];
};

/* Takes a character from non-empty text. A byte that is not UTF-8 gives WEOF. */
static wint_t take_character(struct tw_str *text, struct tw_str *bytes)
{
    size_t length = tw_str_utf8_length(*text);
    wint_t code = (uint8_t)text->data[0] & (length > 1 ? 0x7fu >> length : 0xffu);

    for (size_t i = 1; i < length; i++)
        code = code << 6 | (text->data[i] & 0x3fu);
    *bytes = (struct tw_str){ text->data, TW_MAX(length, 1) };
    *text = tw_str_skip(*text, bytes->size);
    return length ? code : WEOF;
}

/* Controls, and the marks that reorder the rest of a line. */
static bool steers_terminal(wint_t code)
{
    return code < ' ' || (code >= 0x7f && code < 0xa0) || (code >= 0x2028 && code <= 0x202e) ||
           (code >= 0x2066 && code <= 0x2069);
}

static size_t character_width(const struct tw_report *report, wint_t code)
{
    if (code < 0x80 || !report->utf8)
        return 1;
    locale_t before = uselocale(report->utf8);
    int width = wcwidth((wchar_t)code);

    uselocale(before);
    return width < 0 ? 1 : (size_t)width;
}

/* Appends text to the line with what is harmful escaped, unless it is in `kept`. Returns its width.
 */
static size_t add_escaped(struct tw_report *report, struct tw_str text, const char *kept)
{
    struct tw_buffer *line = &report->line;
    size_t width = 0;

    for (struct tw_str bytes; text.size;) {
        wint_t code = take_character(&text, &bytes);
        size_t before = line->size;

        if (code != WEOF && (!steers_terminal(code) || (code && strchr(kept, bytes.data[0])))) {
            tw_buffer_add_str(line, bytes);
            width += character_width(report, code);
            continue;
        }
        if (code == '\n' || code == '\t')
            tw_buffer_printf(line, "\\%c", code == '\n' ? 'n' : 't');
        else if (code == WEOF)
            tw_buffer_printf(line, "\\x%02x", (uint8_t)bytes.data[0]);
        else
            tw_buffer_printf(line, "\\u%04x", code);
        width += line->size - before;
    }
    return width;
}

static void print_line(struct tw_report *report)
{
    fwrite(tw_buffer_str(&report->line).data, 1, report->line.size, report->out);
    report->line.size = 0;
}

static bool is_number(struct tw_cell cell)
{
    return cell.type != TW_CELL_NULL && cell.type != TW_CELL_TEXT && cell.type != TW_CELL_BLOB;
}

static void hold_cell(struct tw_report *report, size_t column, struct tw_cell cell)
{
    struct layout *layout = &report->layouts[column];
    struct tw_buffer *value = &report->value;

    value->size = 0;
    tw_buffer_printf(value, "%*s", 2 * (int)TW_MIN(cell.indent, MAX_INDENT_LEVELS), "");
    if (cell.type == TW_CELL_DURATION || cell.type == TW_CELL_CHANGE)
        tw_buffer_printf(value, "%s%s", cell.type == TW_CELL_CHANGE && cell.integer > 0 ? "+" : "",
                         tw_label_weight((double)cell.integer, report->columns[column].unit).text);
    else
        tw_cell_format(cell, value);
    size_t width = add_escaped(report, tw_buffer_str(value), "");

    layout->width = TW_MAX(layout->width, TW_MIN(width, MAX_PADDED_COLUMNS));
    tw_buffer_add_varint(&report->held, width);
    tw_buffer_add_sized(&report->held, tw_buffer_str(&report->line));
    report->line.size = 0;
}

static void print_held_row(struct tw_report *report, struct tw_decoder *held)
{
    size_t blanks = 0; /* Owed to the next text, so that no line ends in them. */

    for (size_t i = 0; i < report->column_count; i++) {
        const struct layout *layout = &report->layouts[i];

        if (!report->columns[i].title)
            continue;
        size_t width = tw_decode_varint(held);
        struct tw_str text = tw_decode_sized(held);
        size_t padding = layout->width - TW_MIN(width, layout->width);
        size_t leading = layout->has_numbers && !layout->has_text ? padding : 0;

        blanks += leading;
        if (text.size) {
            tw_buffer_printf(&report->line, "%*s%.*s", (int)blanks, "", TW_STR_ARG(text));
            blanks = 0;
        }
        blanks += padding - leading + GAP_COLUMNS;
    }
    tw_buffer_add_byte(&report->line, '\n');
    print_line(report);
}

static void print_held(struct tw_report *report)
{
    struct tw_decoder held = tw_buffer_decoder(&report->held);

    while (!report->held.failed && held.at < held.end)
        print_held_row(report, &held);
    report->held.size = 0;
}

static void add_table_row(struct tw_report *report, const struct tw_cell *cells)
{
    for (size_t i = 0; i < report->column_count; i++) {
        if (!report->columns[i].title)
            continue;
        report->layouts[i].has_numbers |= is_number(cells[i]);
        report->layouts[i].has_text |= cells[i].type != TW_CELL_NULL && !is_number(cells[i]);
        hold_cell(report, i, cells[i]);
    }
    if (report->held.size > HELD_BYTES)
        print_held(report);
}

/* Spreadsheets skip blanks before a formula. An apostrophe gets another, so it can be undone. */
static bool needs_apostrophe(struct tw_str text)
{
    struct tw_str rest = tw_str_trim(text);

    return text.size && ((text.data[0] && strchr("'\t\r\n", text.data[0])) ||
                         (rest.size && rest.data[0] && strchr("=+-@", rest.data[0])));
}

/* Text is always quoted, which tells an empty one from null and keeps ';' from splitting it. */
static void add_csv_cell(struct tw_report *report, struct tw_cell cell)
{
    if (cell.type != TW_CELL_TEXT) {
        tw_cell_format(cell, &report->line);
        return;
    }
    tw_buffer_add_str(&report->line, needs_apostrophe(cell.text) ? TW_STR("\"'") : TW_STR("\""));
    for (struct tw_str rest = cell.text; rest.size;) {
        size_t before = rest.size;
        struct tw_str part = tw_str_take_until(&rest, '"');

        add_escaped(report, part, "\t\n");
        if (part.size < before)
            tw_buffer_add_str(&report->line, TW_STR("\"\""));
    }
    tw_buffer_add_byte(&report->line, '"');
}

static bool is_plain_word(const char *text)
{
    return *text && !text[strspn(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_")];
}

/* With no cells, the headings. */
static void print_csv_row(struct tw_report *report, const struct tw_cell *cells)
{
    size_t printed = 0;

    for (size_t i = 0; i < report->column_count; i++) {
        const char *key = report->columns[i].key;

        if (!key)
            continue;
        if (printed++)
            tw_buffer_add_byte(&report->line, ',');
        if (!cells && is_plain_word(key))
            tw_buffer_add_str(&report->line, tw_str_of(key));
        else
            add_csv_cell(report, cells ? cells[i] : tw_cell_text(tw_str_of(key)));
    }
    if (!report->line.size) /* Readers skip an empty line. */
        tw_buffer_add_str(&report->line, TW_STR("\"\""));
    tw_buffer_add_byte(&report->line, '\n');
    print_line(report);
}

static void print_json_row(struct tw_report *report, const struct tw_cell *cells)
{
    struct tw_json *json = &report->json;

    json->out.size = 0;
    json->needs_comma = false;
    tw_json_begin_object(json, NULL);
    for (size_t i = 0; i < report->column_count; i++) {
        if (!report->columns[i].key)
            continue;
        tw_cell_write_key(tw_str_of(report->columns[i].key), json);
        tw_cell_write(cells[i], json);
    }
    tw_json_end_object(json);
    fputs(report->row_count ? ",\n" : "[\n", report->out);
    add_escaped(report, tw_buffer_str(&json->out), ""); /* The controls that JSON allows. */
    print_line(report);
}

static bool check(const struct tw_report *report, struct tw_error *err)
{
    return tw_buffer_check(&report->held, err) && tw_buffer_check(&report->value, err) &&
           tw_buffer_check(&report->line, err) && tw_buffer_check(&report->json.out, err) &&
           (!ferror(report->out) || tw_fail_errno(err, TW_ERR_IO, "cannot write the output"));
}

bool tw_report_form_check(struct tw_report_form form, struct tw_error *err)
{
    return !(form.json && form.csv) ||
           tw_fail(err, TW_ERR_INVALID, "--json and --csv cannot be used together");
}

struct tw_report *tw_report_create(FILE *out, struct tw_report_form form,
                                   const struct tw_report_column *columns, size_t column_count,
                                   struct tw_error *err)
{
    if (!tw_report_form_check(form, err))
        return NULL;
    struct tw_report *report =
        tw_alloc(1, sizeof *report + column_count * sizeof *report->layouts, err);

    if (!report)
        return NULL;
    report->out = out;
    report->form = form;
    report->columns = columns;
    report->column_count = column_count;
    report->utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
    if (form.csv)
        print_csv_row(report, NULL);
    for (size_t i = 0; !form.csv && !form.json && i < column_count; i++) {
        if (columns[i].title)
            hold_cell(report, i, tw_cell_text(tw_str_of(columns[i].title)));
    }
    return report;
}

bool tw_report_row(struct tw_report *report, const struct tw_cell *cells, struct tw_error *err)
{
    if (report->form.json)
        print_json_row(report, cells);
    else if (report->form.csv)
        print_csv_row(report, cells);
    else
        add_table_row(report, cells);
    report->row_count++;
    return check(report, err);
}

bool tw_report_finish(struct tw_report *report, struct tw_error *err)
{
    if (report->form.json)
        fputs(report->row_count ? "\n]\n" : "[]\n", report->out);
    print_held(report);
    return check(report, err);
}

void tw_report_destroy(struct tw_report *report)
{
    if (!report)
        return;
    if (report->utf8)
        freelocale(report->utf8);
    tw_buffer_free(&report->held);
    tw_buffer_free(&report->value);
    tw_buffer_free(&report->line);
    tw_buffer_free(&report->json.out);
    free(report);
}
