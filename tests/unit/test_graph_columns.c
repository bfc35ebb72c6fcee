/* The shortcut through the columns of function_graph text, held against the general parser. */
#include "readers/funcgraph/columns.h"
#include "tests/unit/support.h"

static const char *const times[] = { "", "   30.658462 | ", "12345.000001 |       118 us | " };
static const char *const middles[] = { " 3)", "  1)  worker--155   |", " 1)  a|b-7 |  d.h1. |",
                                       " 3)  <idle>-0  |", "" };
static const char *const durations[] = { "               |", "   5.498 us    |", " + 15.764 us   |",
                                         " # 1234.5 us   |", "   ==========> |", "" };
static const char *const texts[] = {
    "  }", "          f();", "    g() {", "  /* B|1|a-1 | x */", "  =====>", " h-1 | i();", ""
};

#define ANY(list) (list)[tw_test_random(seed, TW_ARRAY_LEN(list))]

static void add_line(struct tw_buffer *text, uint64_t *seed)
{
    static const char bytes[] = " \t|)-.+!019us=/*";
    size_t start = text->size;

    tw_buffer_printf(text, "%s", ANY(times));
    tw_buffer_printf(text, "%s", ANY(middles));
    tw_buffer_printf(text, "%s", ANY(durations));
    tw_buffer_printf(text, "%s\n", ANY(texts));
    while (text->size > start + 1 && !tw_test_random(seed, 4))
        text->data[start + tw_test_random(seed, text->size - start - 1)] = (uint8_t)ANY(bytes);
}

static void both_ways_split_alike_however_lines_are_damaged(void **unused)
{
    struct tw_graph_middles known = { 0 };
    struct tw_buffer text = { 0 };
    uint64_t seed = 1;
    size_t shortcuts = 0;

    (void)unused;
    for (int i = 0; i < 300000; i++)
        add_line(&text, &seed);
    for (struct tw_str rest = tw_buffer_str(&text); rest.size;) {
        struct tw_str line = tw_str_take_until(&rest, '\n');
        struct tw_graph_line wanted = tw_graph_split(line), got;

        tw_graph_split_usual(&known, line, &got);
        if (got.task.tid != wanted.task.tid || !tw_str_equal(got.task.comm, wanted.task.comm) ||
            got.ts_ns != wanted.ts_ns || got.duration_ns != wanted.duration_ns ||
            got.cpu != wanted.cpu || got.flags != wanted.flags || got.has_time != wanted.has_time ||
            got.has_columns != wanted.has_columns || !tw_str_equal(got.text, wanted.text))
            fail_msg("they differ on '%.*s'", TW_STR_ARG(line));
        shortcuts += got.task.comm.size && got.task.comm.data != wanted.task.comm.data;
    }
    assert_true(shortcuts > 1000);
    tw_buffer_free(&text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(both_ways_split_alike_however_lines_are_damaged),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
