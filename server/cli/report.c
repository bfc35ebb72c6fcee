#include "server/cli/report.h"

#include <locale.h>

#include "base/text/csv.h"
#include "base/text/escape.h"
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
    struct tw_cell *keyed; /* Room for a row of CSV. */
    struct layout layouts[];
};

static size_t character_width(const struct tw_report *report, wint_t code)
{
    if (code < 0x80 || !report->utf8)
        return 1;
    locale_t before = uselocale(report->utf8);
    int width = wcwidth((wchar_t)code);

    uselocale(before);
    return width < 0 ? 1 : (size_t)width;
}

static size_t width_of(const struct tw_report *report, struct tw_str text)
{
    size_t width = 0;

    for (struct tw_str bytes; text.size;)
        width += character_width(report, tw_take_character(&text, &bytes));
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
    tw_buffer_add_escaped(&report->line, tw_buffer_str(value), "");
    size_t width = width_of(report, tw_buffer_str(&report->line));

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

/* With no cells, the headings. */
static void print_csv_row(struct tw_report *report, const struct tw_cell *cells)
{
    size_t count = 0;

    for (size_t i = 0; i < report->column_count; i++) {
        const char *key = report->columns[i].key;

        if (key)
            report->keyed[count++] = cells ? cells[i] : tw_cell_text(tw_str_of(key));
    }
    (cells ? tw_csv_add_row : tw_csv_add_heading)(&report->line, report->keyed, count);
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
    tw_buffer_add_escaped(&report->line, tw_buffer_str(&json->out), ""); /* What JSON allows. */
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

    if (!report || !(report->keyed = tw_alloc(column_count, sizeof *report->keyed, err))) {
        free(report);
        return NULL;
    }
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
    free(report->keyed);
    free(report);
}
