#include "server/commands/callgraph_report.h"

#include "analyses/callgraph/folded.h"
#include "analyses/callgraph/measures.h"
#include "analyses/callgraph/pprof.h"
#include "server/cli/offline.h"

enum { MAX_NAMED_REGRESSIONS = 10, MAX_COLUMNS = 20 };

/* When a column is printed. */
enum need {
    ALWAYS = 0,
    IF_UNFINISHED = 1 << 0,
    IF_SAMPLED = 1 << 1,
    IF_RANKED = 1 << 2,
    IF_JUDGED = 1 << 3,
};

struct column {
    const char *key, *title;
    enum need need;
};

struct table {
    struct tw_report_column columns[MAX_COLUMNS];
    struct tw_cell measure, unit;
    struct tw_report *report;
};

static bool has_unfinished(const struct tw_graph *graph)
{
    for (size_t i = 1; i < graph->nodes.count; i++) {
        if (graph->nodes.items[i].side[TW_SIDE_CURRENT].unfinished_calls ||
            graph->nodes.items[i].side[TW_SIDE_BASELINE].unfinished_calls)
            return true;
    }
    return false;
}

/* `met` has the needs that the caller knows to be met. */
static bool begin_table(struct table *table, const struct column *columns, size_t count,
                        const struct tw_graph *graph, unsigned met, struct tw_report_form form,
                        struct tw_error *err)
{
    met |=
        (has_unfinished(graph) ? IF_UNFINISHED : 0) | (graph->measure.is_sampled ? IF_SAMPLED : 0);
    *table = (struct table){ .measure = tw_cell_text(tw_graph_measure_name(graph, graph->measure)),
                             .unit = tw_cell_text(tw_str_of(tw_unit_name(graph->measure.unit))) };
    for (size_t i = 0; i < count; i++) {
        if (!(columns[i].need & ~met))
            table->columns[i] =
                (struct tw_report_column){ columns[i].key, columns[i].title, graph->measure.unit };
    }
    table->report = tw_report_create(stdout, form, table->columns, count, err);
    return table->report;
}

static bool end_table(struct table *table, bool ok, struct tw_error *err)
{
    ok = ok && tw_report_finish(table->report, err);
    tw_report_destroy(table->report);
    return ok;
}

/* JSON and CSV have a node's figures as the route does; people get unfinished time apart. */
static bool print_tree(const struct tw_graph *graph, const tw_graph_nodes *order,
                       struct tw_report_form form, struct tw_error *err)
{
    static const struct column columns[] = {
        { "id" },
        { "parentId" },
        { "total", "Total" },
        { "self", "Self" },
        { "calls", "Calls" },
        { "min" },
        { "max" },
        { NULL, "Unfinished", IF_UNFINISHED },
        { NULL, "Measure", IF_SAMPLED },
        { "name", "Function" },
        { "unfinished", NULL, IF_UNFINISHED },
        { "unfinishedCalls", NULL, IF_UNFINISHED },
        { "unfinishedSelf", NULL, IF_UNFINISHED },
        { "measure", NULL, IF_SAMPLED },
        { "unit", NULL, IF_SAMPLED },
    };
    struct place {
        uint32_t row, depth; /* Both from 1. */
    } *places = tw_alloc(graph->nodes.count, sizeof *places, err);
    struct table table = { 0 };
    bool ok = places && begin_table(&table, columns, TW_ARRAY_LEN(columns), graph,
                                    form.json ? IF_UNFINISHED : 0, form, err);

    for (uint32_t i = 0; ok && i < order->count; i++) {
        const struct tw_graph_node *node = &graph->nodes.items[order->items[i]];
        struct tw_graph_times times = form.json || form.csv
                                          ? tw_graph_times_elapsed(node->side[TW_SIDE_CURRENT])
                                          : node->side[TW_SIDE_CURRENT];
        struct place above = places[node->parent];
        struct tw_cell name = tw_cell_text(tw_graph_name(graph, order->items[i]));

        name.indent = above.depth;
        places[order->items[i]] = (struct place){ i + 1, above.depth + 1 };
        const struct tw_cell cells[] = {
            tw_cell_integer(i),
            tw_cell_integer((int64_t)above.row - 1),
            tw_cell_duration(times.total_ns),
            tw_cell_duration(times.self_ns),
            tw_cell_integer(times.calls),
            tw_cell_duration(node->min_ns),
            tw_cell_duration(node->max_ns),
            tw_cell_duration(times.unfinished_ns),
            table.measure,
            name,
            tw_cell_duration(times.unfinished_ns),
            tw_cell_integer(times.unfinished_calls),
            tw_cell_duration(times.unfinished_self_ns),
            table.measure,
            table.unit,
        };

        ok = tw_report_row(table.report, cells, err);
    }
    free(places);
    return end_table(&table, ok, err);
}

static const struct column change_columns[] = {
    { "selfChange", "Self change" },
    { "totalChange", "Total change" },
    { "total", "Total" },
    { "baselineTotal", "Total before" },
    { "self" },
    { "baselineSelf" },
    { "calls", "Calls" },
    { "baselineCalls", "Calls before" },
    { NULL, "Unfinished", IF_UNFINISHED },
    { NULL, "Measure", IF_SAMPLED },
    { NULL, "p", IF_RANKED },
    { NULL, "Verdict", IF_JUDGED },
    { "name" },
    { "path", "Path" },
    { "unfinished", NULL, IF_UNFINISHED },
    { "baselineUnfinished", NULL, IF_UNFINISHED },
    { "measure", NULL, IF_SAMPLED },
    { "unit", NULL, IF_SAMPLED },
    { "p", NULL, IF_RANKED },
    { "verdict", NULL, IF_JUDGED },
};

static bool print_change(const struct table *table, const struct tw_comparison *comparison,
                         uint32_t number, struct tw_str path, enum tw_verdict verdict,
                         struct tw_error *err)
{
    const struct tw_graph_node *node = &comparison->graph.nodes.items[number];
    const struct tw_graph_times *now = &node->side[TW_SIDE_CURRENT];
    const struct tw_graph_times *before = &node->side[TW_SIDE_BASELINE];
    char rounded[16];
    double p = 1;

    if (tw_comparison_is_ranked(comparison) &&
        !tw_comparison_test(comparison, number, false, &p, err))
        return false;
    snprintf(rounded, sizeof rounded, p < 0.001 ? "%.0e" : "%.3f", p);
    const struct tw_cell cells[] = {
        tw_cell_change(tw_self_change(node)),
        tw_cell_change(tw_total_change(node)),
        tw_cell_duration(now->total_ns),
        tw_cell_duration(before->total_ns),
        tw_cell_duration(now->self_ns),
        tw_cell_duration(before->self_ns),
        tw_cell_integer(now->calls),
        tw_cell_integer(before->calls),
        tw_cell_duration(now->unfinished_ns),
        table->measure,
        tw_cell_text(tw_str_of(rounded)),
        tw_cell_text(tw_str_of(tw_verdict_name(verdict))),
        tw_cell_text(tw_graph_name(&comparison->graph, number)),
        tw_cell_text(path),
        tw_cell_duration(now->unfinished_ns),
        tw_cell_duration(before->unfinished_ns),
        table->measure,
        table->unit,
        tw_cell_real(p),
        tw_cell_text(tw_str_of(tw_verdict_name(verdict))),
    };

    return tw_report_row(table->report, cells, err);
}

static bool print_line(void *out, struct tw_str line, struct tw_error *err)
{
    return fwrite(line.data, 1, line.size, out) == line.size ||
           tw_fail_errno(err, TW_ERR_IO, "cannot write the output");
}

static bool print_pprof(const struct tw_graph *graph, const tw_graph_nodes *order,
                        struct tw_error *err)
{
    struct tw_buffer bytes = { 0 };
    bool ok = tw_graph_write_pprof(graph, order, false, &bytes, err) &&
              print_line(stdout, tw_buffer_str(&bytes), err);

    tw_buffer_free(&bytes);
    return ok;
}

void tw_print_graph_warnings(const struct tw_graph *graph)
{
    for (tw_name line = 1; line < tw_names_limit(&graph->warnings); line++) {
        fputs("tracewell: warning: ", stderr);
        tw_print_plain(stderr, tw_names_text(&graph->warnings, line), "");
        fputc('\n', stderr);
    }
}

bool tw_print_graph(const struct tw_graph *graph, struct tw_graph_form form, struct tw_error *err)
{
    tw_graph_nodes order = { 0 };
    bool ok = tw_graph_order(graph, (size_t)form.max_nodes, &order, err) &&
              (form.pprof    ? print_pprof(graph, &order, err)
               : form.folded ? tw_graph_fold(graph, &order, false, print_line, stdout, err)
                             : print_tree(graph, &order, form.report, err));

    free(order.items);
    return ok;
}

static bool fold_comparison(const struct tw_comparison *comparison, size_t most,
                            struct tw_error *err)
{
    tw_graph_nodes order = { 0 };
    size_t kept = 0;
    bool ok = tw_graph_order(&comparison->graph, most, &order, err);

    for (size_t i = 0; ok && i < order.count; i++) {
        if (comparison->is_chosen[order.items[i]])
            order.items[kept++] = order.items[i];
    }
    order.count = kept;
    ok = ok && tw_graph_fold(&comparison->graph, &order, true, print_line, stdout, err);
    free(order.items);
    return ok;
}

bool tw_print_comparison(const struct tw_comparison *comparison, const enum tw_verdict *verdicts,
                         struct tw_graph_form form, struct tw_error *err)
{
    if (form.folded)
        return fold_comparison(comparison, (size_t)form.max_nodes, err);
    const tw_graph_nodes *order = &comparison->worst_first;
    unsigned met =
        (tw_comparison_is_ranked(comparison) ? IF_RANKED : 0) | (verdicts ? IF_JUDGED : 0);
    struct tw_buffer path = { 0 };
    struct table table;
    bool ok = begin_table(&table, change_columns, TW_ARRAY_LEN(change_columns), &comparison->graph,
                          met, form.report, err);

    for (size_t i = 0; ok && i < TW_MIN(order->count, (size_t)form.max_nodes); i++) {
        uint32_t node = order->items[i];

        tw_graph_format_path(&comparison->graph, node, &path);
        ok = tw_buffer_check(&path, err) &&
             print_change(&table, comparison, node, tw_buffer_str(&path),
                          verdicts ? verdicts[node] : TW_VERDICT_WITHIN, err);
    }
    tw_buffer_free(&path);
    return end_table(&table, ok, err);
}

static void print_slower(const struct tw_graph *graph, uint32_t node)
{
    const struct tw_graph_times *sides = graph->nodes.items[node].side;
    enum tw_unit unit = graph->measure.unit;
    struct tw_weight_text now = tw_weight_text((double)sides[TW_SIDE_CURRENT].total_ns,
                                               tw_graph_measure_name(graph, graph->measure), unit);
    struct tw_buffer path = { 0 };

    tw_graph_format_path(graph, node, &path);
    fprintf(stderr, "tracewell: slower: %.*s: ", TW_STR_ARG(tw_buffer_str(&path)));
    tw_print_plain(stderr, tw_str_of(now.text), "");
    fprintf(stderr, ", was %s\n",
            tw_label_weight((double)sides[TW_SIDE_BASELINE].total_ns, unit).text);
    tw_buffer_free(&path);
}

void tw_print_verdicts(const struct tw_judgement *judgement)
{
    const struct tw_comparison *comparison = &judgement->comparison;
    const size_t *counts = judgement->counts;

    for (size_t i = 0, named = 0; i < comparison->worst_first.count; i++) {
        uint32_t node = comparison->worst_first.items[i];

        if (judgement->verdicts[node] == TW_VERDICT_SLOWER && named++ < MAX_NAMED_REGRESSIONS)
            print_slower(&comparison->graph, node);
    }
    if (counts[TW_VERDICT_SLOWER])
        fprintf(stderr, "tracewell: call paths that passed the threshold: %zu\n",
                counts[TW_VERDICT_SLOWER]);
    if (counts[TW_VERDICT_MOVED])
        fprintf(stderr, "tracewell: call paths that grew by work that moved there: %zu\n",
                counts[TW_VERDICT_MOVED]);
    if (counts[TW_VERDICT_NOISE])
        fprintf(stderr,
                "tracewell: call paths whose growth these runs cannot tell from noise: %zu\n",
                counts[TW_VERDICT_NOISE]);
    if (counts[TW_VERDICT_SLOWER] && !tw_comparison_is_ranked(comparison))
        fprintf(stderr, "tracewell: to rule out noise, give %d runs a side or more\n",
                TW_LEAST_RUNS_TO_RANK);
}
