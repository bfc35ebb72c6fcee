/* The walker, on the places of a source that the tests script. */
#include "analyses/common/causes/walk.h"
#include "tests/unit/support.h"

enum { TRACES = 2 };

/* At `place`, for instants after `start_ns` and up to `end_ns`. */
struct rule {
    uint64_t place;
    int64_t start_ns, end_ns;
    enum tw_cause_verb verb;
    uint64_t other;
    size_t other_trace;
};

static struct tw_experiment *experiment;
static const struct tw_cause_source source;

static bool explain(void *rules, struct tw_cause_query *query, struct tw_error *err)
{
    static const char names[] = "-abcd";
    struct tw_cause_step step = { TW_STATE_ACTIVE, .name = { &names[query->place.id], 1 } };

    (void)err;
    tw_cause_stay(query, query->floor_ns, &step);
    for (const struct rule *rule = rules; rule->place; rule++) {
        const struct tw_path_place other = { &experiment->traces[rule->other_trace], &source,
                                             rule->other };

        if (rule->place != query->place.id)
            continue;
        if (query->at_ns > rule->end_ns) {
            tw_cause_cut(query, rule->end_ns);
            continue;
        }
        step.state = TW_STATE_QUEUED;
        if (rule->verb == TW_VERB_VISIT)
            tw_cause_visit(query, rule->start_ns, other, &step);
        else
            tw_cause_move(query, rule->start_ns, other, &step);
    }
    return true;
}

static const struct tw_cause_source source = { .rank = TW_RANK_REQUEST, .explain = explain };

/* Walks place 1 from 0 to 100. `expected` has each step's place and start, and ! if it is queued.
 */
static void assert_path(const struct rule *rules, int64_t offset_ns, const char *expected,
                        size_t notes)
{
    static const struct tw_processes model;
    struct tw_open_source opened = { &source, (void *)rules };
    struct tw_trace_sources traces[TRACES] = { { true, &model, { &opened, 1 } },
                                               { true, &model, { &opened, 1 } } };
    struct tw_critical_path path = { 0 };
    struct tw_buffer text = { 0 };
    struct tw_error err;

    experiment = calloc(1, sizeof *experiment + TRACES * sizeof *experiment->traces);
    assert_non_null(experiment);
    experiment->trace_count = TRACES;
    experiment->traces[1].user_offset_ns = offset_ns;
    struct tw_cause_sources sources = { experiment, NULL, traces };
    const struct tw_subject subject = { { experiment->traces, &source, 1 }, { 0, 100 } };

    assert_true(tw_walk_path(&sources, &subject, TW_MAX_PATH_STEPS, &path, &err));
    for (size_t i = 0; i < path.steps.count; i++) {
        const struct tw_path_step *step = &path.steps.items[i];

        assert_int_equal(step->times.end_ns,
                         i + 1 < path.steps.count ? step[1].times.start_ns : 100);
        tw_buffer_printf(&text, "%s%.*s%d%s", i ? " " : "",
                         TW_STR_ARG(tw_step_text_of(&path, step->kind).name),
                         (int)step->times.start_ns,
                         path.kinds.items[step->kind].state == TW_STATE_QUEUED ? "!" : "");
    }
    assert_string_equal(tw_buffer_str(&text).data, expected);
    assert_int_equal(tw_names_limit(&path.notes) - 1, notes);
    tw_buffer_free(&text);
    tw_critical_path_free(&path);
    free(experiment);
}

#define RULES(...) ((const struct rule[]){ __VA_ARGS__, { 0 } })

static void a_visit_comes_back_and_a_move_does_not(void **state)
{
    (void)state;
    assert_path(RULES({ 1, 20, 60, TW_VERB_VISIT, 2 }), 0, "a0 b20 a60", 0);
    assert_path(RULES({ 1, 20, 60, TW_VERB_MOVE, 2 }), 0, "b0 a20! a60", 0);
}

static void a_move_within_a_visit_ends_with_it(void **state)
{
    (void)state;
    assert_path(RULES({ 1, 20, 60, TW_VERB_VISIT, 2 }, { 2, 30, 40, TW_VERB_MOVE, 3 }), 0,
                "a0 c20 b30! b40 a60", 0);
    assert_path(RULES({ 1, 20, 60, TW_VERB_VISIT, 2 }, { 2, 10, 40, TW_VERB_MOVE, 3 }), 0,
                "a0 b20! b40 a60", 0);
}

static void a_circle_is_broken_and_noted(void **state)
{
    (void)state;
    assert_path(RULES({ 1, 20, 60, TW_VERB_VISIT, 2 }, { 2, 20, 60, TW_VERB_VISIT, 1 }), 0,
                "a0 b20 a60", 1);
    assert_path(RULES({ 1, 50, 50, TW_VERB_MOVE, 2 }, { 2, 50, 50, TW_VERB_MOVE, 1 }), 0, "b0 a50",
                1);
}

static void a_link_that_runs_forward_is_not_followed(void **state)
{
    (void)state;
    assert_path(RULES({ 1, 70, 50, TW_VERB_MOVE, 2 }), 0, "a0", 1);
}

static void each_trace_answers_in_its_own_time(void **state)
{
    (void)state;
    assert_path(RULES({ 1, 20, 60, TW_VERB_VISIT, 2, 1 }, { 2, 1030, 1040, TW_VERB_VISIT, 3, 1 }),
                -1000, "a0 b20 c30 b40 a60", 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_visit_comes_back_and_a_move_does_not),
        cmocka_unit_test(a_move_within_a_visit_ends_with_it),
        cmocka_unit_test(a_circle_is_broken_and_noted),
        cmocka_unit_test(a_link_that_runs_forward_is_not_followed),
        cmocka_unit_test(each_trace_answers_in_its_own_time),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
