#include <math.h>

#include "server/cli/report.h"
#include "tests/unit/support.h"

#define TEXT(literal) tw_cell_text(TW_STR(literal))

static const struct tw_report_form table = { 0 }, json = { .json = true }, csv = { .csv = true };
static const struct tw_report_column pair[] = { { "name", "Name" }, { "total", "Total" } };

static void assert_prints(struct tw_report_form form, const struct tw_report_column *columns,
                          const struct tw_cell *cells, size_t cell_count, const char *expected)
{
    struct tw_error err;
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    struct tw_report *report = tw_report_create(out, form, columns, 2, &err);

    for (size_t i = 0; i < cell_count; i += 2)
        assert_true(tw_report_row(report, &cells[i], &err));
    assert_true(tw_report_finish(report, &err));
    tw_report_destroy(report);
    fclose(out);
    assert_string_equal(text, expected);
    free(text);
}

static void table_aligns_by_what_a_terminal_shows(void **state)
{
    struct tw_cell cells[] = { TEXT("日本語"), tw_cell_duration(13600),
                               TEXT("a"),      tw_cell_change(5),
                               TEXT("b"),      TW_NULL_CELL };

    (void)state;
    cells[2].indent = 1;
    assert_prints(table, pair, cells, 6,
                  "Name      Total\n"
                  "日本語  13.6 µs\n"
                  "  a       +5 ns\n"
                  "b\n");
}

static void no_form_passes_a_control_character(void **state)
{
    const struct tw_cell cells[] = { TEXT("\033[2J\xc2\x9b\x7f\xff\r\0"), TEXT("a\nb") };

    (void)state;
    assert_prints(table, pair, cells, 2,
                  "Name                                   Total\n"
                  "\\u001b[2J\\u009b\\u007f\\xff\\u000d\\u0000  a\\nb\n");
    assert_prints(csv, pair, cells, 2,
                  "name,total\n\"\\u001b[2J\\u009b\\u007f\\xff\\u000d\\u0000\",\"a\nb\"\n");
    assert_prints(json, pair, cells, 2,
                  "[\n{\"name\":\"\\u001b[2J\\u009b\\u007f\xef\xbf\xbd\\u000d\\u0000\","
                  "\"total\":\"a\\u000ab\"}\n]\n");
}

static void csv_text_is_never_a_formula_and_numbers_stay_numbers(void **state)
{
    const struct tw_report_column columns[] = { { "=1+1", "" }, { "n", "" } };
    const struct tw_cell cells[] = { TEXT("=cmd(\"x\")"), tw_cell_integer(-5),
                                     TEXT("  @a"),        tw_cell_real(-0.1),
                                     TEXT("-5"),          TW_NULL_CELL,
                                     TEXT("'a"),          TEXT("") };

    (void)state;
    assert_prints(csv, columns, cells, 8,
                  "\"'=1+1\",n\n\"'=cmd(\"\"x\"\")\",-5\n\"'  @a\",-0.1\n\"'-5\",\n\"''a\",\"\"\n");
}

static void json_is_exact_and_valid_for_any_number(void **state)
{
    const struct tw_cell cells[] = { tw_cell_duration(INT64_MAX), tw_cell_real(0.1 + 0.2),
                                     tw_cell_real(-INFINITY), tw_cell_real(2) };

    (void)state;
    assert_prints(json, pair, cells, 4,
                  "[\n{\"name\":9223372036854775807,\"total\":0.30000000000000004},\n"
                  "{\"name\":\"-Infinity\",\"total\":2.0}\n]\n");
    assert_prints(json, pair, NULL, 0, "[]\n");
}

static void a_column_may_be_for_people_or_for_programs_only(void **state)
{
    const struct tw_report_column columns[] = { { "path", NULL }, { NULL, "Function" } };
    const struct tw_cell cells[] = { TEXT("a;b"), TEXT("b") };

    (void)state;
    assert_prints(table, columns, cells, 2, "Function\nb\n");
    assert_prints(csv, columns, cells, 2, "path\n\"a;b\"\n");
    assert_prints(json, columns, cells, 2, "[\n{\"path\":\"a;b\"}\n]\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(table_aligns_by_what_a_terminal_shows),
        cmocka_unit_test(no_form_passes_a_control_character),
        cmocka_unit_test(csv_text_is_never_a_formula_and_numbers_stay_numbers),
        cmocka_unit_test(json_is_exact_and_valid_for_any_number),
        cmocka_unit_test(a_column_may_be_for_people_or_for_programs_only),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
