/* Work is counted in calls and weighed by the baseline's times, never by the run's own, so a run
 * that does the same work faster lacks none. It is counted by function, so a new caller around it
 * changes nothing. */
#include "analyses/compare/fitness.h"

/* A run with less than one in so many of the baseline's calls stopped early. Samples get more
 * room, since a faster run has fewer. */
enum { CALLS_DIVISOR = 10, SAMPLES_DIVISOR = 100 };

struct function {
    double calls, self;              /* In the baseline. */
    double outer_calls, outer_total; /* The same, where no finished call is around it. */
    double run_calls;
};

struct checker {
    const struct tw_comparison *comparison;
    struct function *functions; /* By name. */
    size_t function_count;
    bool *is_counted, *is_inside; /* By node. */
    struct tw_graph_times *times;
};

static void weigh_baseline(struct checker *checker)
{
    const struct tw_comparison *comparison = checker->comparison;
    const struct tw_graph_node *nodes = comparison->graph.nodes.items;

    for (size_t i = 1; i < comparison->graph.nodes.count; i++) {
        const struct tw_graph_times *times = &nodes[i].side[TW_SIDE_BASELINE];
        struct function *function = &checker->functions[nodes[i].name];
        bool is_inside = checker->is_inside[nodes[i].parent];
        /* An inverted graph repeats a function's calls for each of its callers. */
        bool is_repeat = comparison->runs->request.inverted && is_inside;

        checker->is_counted[i] = comparison->is_chosen[i] && !nodes[i].is_group && !is_repeat;
        checker->is_inside[i] = is_inside || (checker->is_counted[i] && times->calls);
        if (!checker->is_counted[i] || !times->calls)
            continue;
        function->calls += (double)times->calls;
        function->self += (double)times->self_ns;
        if (!is_inside) {
            function->outer_calls += (double)times->calls;
            function->outer_total += (double)times->total_ns;
        }
    }
}

static void count_calls(struct checker *checker, size_t run)
{
    const struct tw_graph *graph = &checker->comparison->graph;

    tw_comparison_read_run(checker->comparison, run, checker->times);
    for (size_t name = 0; name < checker->function_count; name++)
        checker->functions[name].run_calls = 0;
    for (size_t i = 1; i < graph->nodes.count; i++) {
        if (checker->is_counted[i])
            checker->functions[graph->nodes.items[i].name].run_calls +=
                (double)checker->times[i].calls;
    }
}

static bool check_work(const struct checker *checker, struct tw_error *cause)
{
    bool of_calls = !checker->comparison->graph.measure.is_sampled;
    const char *things = of_calls ? "finished calls" : "sampled frames";
    struct function all = { 0 };
    double outer_missing = 0;
    double self_missing = 0;

    for (size_t name = 0; name < checker->function_count; name++) {
        const struct function *function = &checker->functions[name];

        all.calls += function->calls;
        all.self += function->self;
        all.outer_total += function->outer_total;
        all.run_calls += function->run_calls;
        if (function->run_calls == 0)
            self_missing += function->self;
        if (function->run_calls < function->outer_calls && (of_calls || function->run_calls == 0))
            outer_missing +=
                function->outer_total * (1 - function->run_calls / function->outer_calls);
    }
    if (all.run_calls == 0)
        return tw_fail(cause, TW_ERR_INVALID, "it has no calls to hold against the threshold");
    if (all.run_calls * (of_calls ? CALLS_DIVISOR : SAMPLES_DIVISOR) < all.calls)
        return tw_fail(cause, TW_ERR_INVALID,
                       "it lacks most of the baseline's work: it has %.0f %s, against %.0f",
                       all.run_calls, things, all.calls);
    if (2 * outer_missing > all.outer_total)
        return tw_fail(cause, TW_ERR_INVALID,
                       "it lacks most of the baseline's work: outermost calls that are %.0f%% of "
                       "the baseline are missing or unfinished",
                       100 * outer_missing / all.outer_total);
    if (of_calls && 2 * self_missing > all.self && 2 * all.run_calls < all.calls)
        return tw_fail(cause, TW_ERR_INVALID,
                       "it lacks most of the baseline's work: it has %.0f %s, against %.0f, and "
                       "none of functions that took %.0f%% of the time",
                       all.run_calls, things, all.calls, 100 * self_missing / all.self);
    return true;
}

static bool check_whole(const struct tw_run *run, struct tw_error *cause)
{
    return !run->damage.count ||
           tw_fail(cause, TW_ERR_INVALID, "it is damaged or cut (warning.%s: %s)", run->damage.kind,
                   run->damage.meaning);
}

bool tw_check_fitness(const struct tw_comparison *comparison, struct tw_error *err)
{
    struct tw_runs *runs = comparison->runs;
    size_t count = comparison->graph.nodes.count;
    size_t function_count = tw_names_limit(&comparison->graph.names);
    struct checker checker = {
        .comparison = comparison,
        .functions = tw_alloc(function_count, sizeof *checker.functions, err),
        .function_count = function_count,
        .is_counted = tw_alloc(count, sizeof(bool), err),
        .is_inside = tw_alloc(count, sizeof(bool), err),
        .times = tw_alloc(count, sizeof *checker.times, err),
    };
    bool ok = checker.functions && checker.is_counted && checker.is_inside && checker.times;

    if (ok)
        weigh_baseline(&checker);
    for (size_t i = 0; ok && i < runs->runs.count; i++) {
        const struct tw_run *run = &runs->runs.items[i];
        struct tw_error cause;

        count_calls(&checker, i);
        ok = (check_whole(run, &cause) && check_work(&checker, &cause)) ||
             tw_runs_refuse(runs, run->name, cause.message, err);
    }
    free(checker.functions);
    free(checker.is_counted);
    free(checker.is_inside);
    free(checker.times);
    return ok;
}
