/* Any state system with stacks in it gets the call-stack views, whichever levels it has. */
#include "analyses/callgraph/analysis.h"
#include "analyses/callgraph/flame_graph.h"
#include "analyses/callstack/flame_chart.h"
#include "analyses/engine/engine.h"
#include "storage/state/state_builder.h"
#include "tests/unit/support.h"

enum { END_NS = 100, MAX_ENTRIES = 16 };

struct shape {
    const char *stack_path;
    struct tw_stack_pattern pattern;
    const char *chart_tree, *graph_tree; /* Each entry's depth in the tree, and its label. */
};

struct fixture {
    const struct shape *shape;
    struct tw_engine *engine;
    struct tw_index *index; /* Views ask it for the host and for events. */
    struct tw_budget budget;
    struct tw_store *store;
    struct tw_state *state;
    struct tw_stacks stacks;
    struct tw_call_index *calls;
    struct tw_error err;
};

struct transcript {
    struct tw_sink sink;
    struct tw_buffer tree, rows;
    int32_t ids[MAX_ENTRIES];
    unsigned levels[MAX_ENTRIES];
    size_t count;
};

static void take_entry(struct tw_sink *sink, const struct tw_entry *entry)
{
    struct transcript *seen = (struct transcript *)sink;
    unsigned level = 0;

    assert_true(seen->count < MAX_ENTRIES);
    for (size_t i = 0; i < seen->count; i++) {
        assert_int_not_equal(seen->ids[i], entry->id);
        level = seen->ids[i] == entry->parent ? seen->levels[i] + 1 : level;
    }
    seen->ids[seen->count] = entry->id;
    seen->levels[seen->count++] = level;
    tw_buffer_printf(&seen->tree, "%u:%.*s ", level, TW_STR_ARG(entry->labels[0]));
}

static void take_row(struct tw_sink *sink, uint32_t entry)
{
    (void)entry;
    tw_buffer_printf(&((struct transcript *)sink)->rows, "|");
}

static void take_state(struct tw_sink *sink, int64_t start_ns, int64_t end_ns,
                       const struct tw_look *look)
{
    if (look->style)
        tw_buffer_printf(&((struct transcript *)sink)->rows, "%.*s %d-%d ", TW_STR_ARG(look->label),
                         (int)start_ns, (int)end_ns);
}

static void open_any_trace(struct fixture *test)
{
    struct tw_path data = tw_test_path("data");
    struct tw_path trace = tw_test_file("trace", TW_STR("t-1 [000] .... 1.000000: tick: n=1\n"));
    struct tw_trace_row row = { .name = "trace",
                                .path = trace.text,
                                .folder = tw_uuid_from_name(TW_STR("trace")) };
    struct tw_engine_options options = { data.text, 1, TW_DEFAULT_BUDGET_BYTES };

    assert_ok(test->engine = tw_engine_create(&options, &test->err), &test->err);
    assert_ok(test->index = tw_engine_open(test->engine, &row, 0, &test->err), &test->err);
    while (tw_index_status(test->index).state == TW_INDEX_RUNNING)
        tw_index_wait(test->index, 100);
    assert_int_equal(tw_index_status(test->index).state, TW_INDEX_READY);
}

static void write_calls(struct fixture *test)
{
    struct tw_state_builder *builder =
        tw_state_builder_create(test->store, &test->budget, &test->err);
    tw_attr stack = tw_state_path(builder, TW_ROOT_ATTR, "%s", test->shape->stack_path);
    tw_name outer = tw_names_intern(tw_state_builder_names(builder), TW_STR("main"));

    tw_state_push(builder, stack, 10, TW_STRING(outer), 0);
    for (int64_t at_ns = 20; at_ns <= 40; at_ns += 20) {
        tw_state_push(builder, stack, at_ns, TW_INTEGER(42), 0);
        tw_state_pop(builder, stack, at_ns + 5);
    }
    tw_state_pop(builder, stack, 90);
    assert_ok(tw_state_close(builder, (struct tw_range){ 0, END_NS }, &test->err), &test->err);
    tw_state_builder_destroy(builder);
}

static void check_output(struct fixture *test, const struct tw_output_class *output,
                         const void *result, const char *tree, const char *rows)
{
    struct transcript seen = { .sink = { take_entry, take_row, take_state } };
    struct tw_view view = { .output = output,
                            .trace_name = "trace",
                            .index = test->index,
                            .result = result,
                            .span = { 0, END_NS },
                            .id_limit = INT32_MAX };

    assert_true(output->applies(&test->stacks));
    assert_ok(output->tree(&view, &seen.sink, &test->err), &test->err);
    assert_ok(output->rows(&view, (const uint32_t *)seen.ids, seen.count,
                           (struct tw_window){ view.span, END_NS }, &seen.sink, &test->err),
              &test->err);
    assert_string_equal(seen.tree.data, tree);
    assert_string_equal(seen.rows.data, rows);
    tw_buffer_free(&seen.tree);
    tw_buffer_free(&seen.rows);
}

static void gets_the_views(void **state)
{
    struct fixture test = { *state, .budget.limit_bytes = TW_MIB(1) };
    struct tw_error *err = &test.err;

    open_any_trace(&test);
    assert_ok(test.store = tw_store_create(tw_test_path("stacks").text, NULL, err), err);
    write_calls(&test);
    assert_ok(test.state = tw_state_open(test.store, err), err);
    assert_ok(tw_stacks_find(&test.stacks, test.state, &test.shape->pattern, err), err);
    assert_ok(
        tw_call_index_build(&(struct tw_build){ test.store, &test.budget }, &test.stacks, err),
        err);
    assert_ok(test.calls = tw_call_index_open(test.store, &test.stacks, err), err);

    check_output(&test, &tw_flame_chart_output, &test.stacks, test.shape->chart_tree,
                 "|main 10-90 |42 20-25 42 40-45 ");
    check_output(&test, &tw_flame_graph_output, test.calls, test.shape->graph_tree,
                 "|main 0-80 |42 0-10 ");
    assert_int_equal(tw_segment_index_count(&test.calls->durations), 3);

    tw_call_index_close(test.calls);
    tw_stacks_free(&test.stacks);
    tw_state_destroy(test.state);
    tw_store_close(test.store);
    tw_index_release(test.index);
    tw_engine_destroy(test.engine);
}

#define SHAPE(name, ...)                                                                           \
    {                                                                                              \
        name, gets_the_views, .initial_state = &(struct shape)                                     \
        {                                                                                          \
            __VA_ARGS__                                                                            \
        }                                                                                          \
    }

int main(void)
{
    const struct CMUnitTest tests[] = {
        SHAPE("with_every_level", "P/p/t/S", { "P/*", "*", "S" }, "0:trace 1:p 2:t 3:t 3:t ",
              "0:trace 1:p 2:t 3:0 3:1 "),
        SHAPE("without_processes", "T/t/S", { NULL, "T/*", "S" }, "0:trace 1:t 2:t 2:t ",
              "0:trace 1:t 2:0 2:1 "),
        SHAPE("without_threads", "P/p/S", { "P/*", NULL, "S" }, "0:trace 1:p 2:p 2:p ",
              "0:trace 1:p 2:0 2:1 "),
        SHAPE("without_a_stack_level", "P/p/t", { "P/*", "*", NULL }, "0:trace 1:p 2:t 3:t 3:t ",
              "0:trace 1:p 2:t 3:0 3:1 "),
        SHAPE("with_only_processes", "p", { "*", NULL, NULL }, "0:trace 1:p 2:p 2:p ",
              "0:trace 1:p 2:0 2:1 "),
        SHAPE("with_only_threads", "t", { NULL, "*", NULL }, "0:trace 1:t 2:t 2:t ",
              "0:trace 1:t 2:0 2:1 "),
        SHAPE("with_only_a_stack", "S", { NULL, NULL, "S" }, "0:trace 1:trace 1:trace ",
              "0:trace 1:0 1:1 "),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
