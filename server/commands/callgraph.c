#include <inttypes.h>

#include "analyses/callgraph/query.h"
#include "base/units.h"
#include "server/cli/offline.h"
#include "server/commands/commands.h"

enum { DURATION_COLUMNS = 11, MAX_INDENT_LEVELS = 64 };

struct settings {
    struct tw_graph_request graph;
    tw_words tids;
    const char *baseline;
    int64_t max_nodes;
    bool folded, json;
};

struct printer {
    const struct tw_graph *graph;
    bool has_baseline;
    tw_graph_nodes path; /* From a root to the node in hand. */
};

static void print_duration(const char *sign, int64_t duration_ns)
{
    struct tw_label label = tw_label_duration((double)duration_ns);
    int columns = (int)(strlen(sign) + strlen(label.text)) - (strstr(label.text, "µ") != NULL);

    printf("%*s%s%s ", TW_MAX(DURATION_COLUMNS - columns, 0), "", sign, label.text);
}

static void print_table_line(const struct printer *printer, uint32_t number)
{
    const struct tw_graph_times *side = printer->graph->nodes.items[number].side;
    int64_t change_ns = side[TW_SIDE_CURRENT].total_ns - side[TW_SIDE_BASELINE].total_ns;

    print_duration("", side[TW_SIDE_CURRENT].total_ns);
    print_duration("", side[TW_SIDE_CURRENT].self_ns);
    if (printer->has_baseline) {
        print_duration("", side[TW_SIDE_BASELINE].total_ns);
        print_duration(change_ns > 0 ? "+" : "", change_ns);
    }
    printf("%9" PRId64 "  %*s", side[TW_SIDE_CURRENT].calls,
           2 * (int)TW_MIN(printer->path.count - 1, MAX_INDENT_LEVELS), "");
    tw_print_plain(stdout, tw_graph_name(printer->graph, number), "");
    putchar('\n');
}

/* The time that no printed node below accounts for; with a baseline, that side's comes first. */
static void print_folded_line(const struct printer *printer, const int64_t own_ns[TW_SIDE_COUNT])
{
    if (own_ns[TW_SIDE_CURRENT] <= 0 && own_ns[TW_SIDE_BASELINE] <= 0)
        return;
    for (size_t i = 0; i < printer->path.count; i++) {
        tw_print_plain(stdout, tw_graph_name(printer->graph, printer->path.items[i]), ";");
        putchar(i + 1 < printer->path.count ? ';' : ' ');
    }
    if (printer->has_baseline)
        printf("%" PRId64 " ", TW_MAX(own_ns[TW_SIDE_BASELINE], 0));
    printf("%" PRId64 "\n", TW_MAX(own_ns[TW_SIDE_CURRENT], 0));
}

static bool print_lines(const struct tw_graph *graph, const tw_graph_nodes *order,
                        const struct settings *options, struct tw_error *err)
{
    struct printer printer = { graph, options->baseline, { 0 } };
    int64_t(*own_ns)[TW_SIDE_COUNT] = tw_alloc(graph->nodes.count, sizeof *own_ns, err);
    bool ok = own_ns && (tw_array_reserve(&printer.path, order->count + 1) || tw_fail_memory(err));

    for (size_t i = 0; ok && i < order->count; i++) {
        const struct tw_graph_node *node = &graph->nodes.items[order->items[i]];

        for (size_t side = 0; side < TW_SIDE_COUNT; side++) {
            own_ns[order->items[i]][side] = node->side[side].total_ns;
            own_ns[node->parent][side] =
                TW_MAX(own_ns[node->parent][side] - node->side[side].total_ns, 0);
        }
    }
    if (ok && !options->folded)
        printf("%11s %11s %s%9s  %s\n", "Total", "Self",
               printer.has_baseline ? "   Baseline      Change " : "", "Calls", "Function");
    for (size_t i = 0; ok && i < order->count; i++) {
        uint32_t number = order->items[i];

        while (printer.path.count &&
               *tw_array_last(&printer.path) != graph->nodes.items[number].parent)
            printer.path.count--;
        printer.path.items[printer.path.count++] = number;
        if (!options->folded)
            print_table_line(&printer, number);
        else
            print_folded_line(&printer, own_ns[number]);
    }
    free(printer.path.items);
    free(own_ns);
    return ok;
}

static void drain_to_output(void *context, struct tw_buffer *out)
{
    fwrite(out->data, 1, out->size, context);
    out->size = 0;
}

static bool print_json(const struct tw_graph *graph, const tw_graph_nodes *order, bool has_baseline,
                       struct tw_error *err)
{
    struct tw_json json = { .drain = drain_to_output, .drain_context = stdout };
    bool ok =
        tw_graph_write(graph, order, has_baseline, &json, err) && tw_buffer_check(&json.out, err);

    putchar('\n');
    tw_buffer_free(&json.out);
    return ok;
}

static bool run(const struct tw_invocation *invocation, struct tw_error *err)
{
    const struct settings *options = invocation->settings;
    struct tw_engine_options settings = invocation->engine;
    struct tw_graph_request request = options->graph;
    json_t *tids = options->tids.count ? json_array() : NULL;
    struct tw_experiment *baseline = NULL;
    struct tw_graph graph = { 0 };
    tw_graph_nodes order = { 0 };

    for (size_t i = 0; i < options->tids.count; i++)
        json_array_append_new(tids, json_string_nocheck(options->tids.items[i]));
    request.tids = tids;
    settings.defer_derived = false;
    struct tw_engine *engine = tw_engine_create(&settings, err);
    struct tw_experiment *experiment =
        engine ? tw_offline_open(engine, invocation->operands.items[0], err) : NULL;

    if (experiment && options->baseline)
        baseline = tw_offline_open(engine, options->baseline, err);
    bool ok = experiment && (baseline || !options->baseline) &&
              tw_graph_collect(&graph, experiment, baseline, &request, err) &&
              tw_graph_order(&graph, (size_t)options->max_nodes, &order, err) &&
              (options->json ? print_json(&graph, &order, baseline, err)
                             : print_lines(&graph, &order, options, err));

    json_decref(tids);
    free(order.items);
    tw_graph_free(&graph);
    tw_experiment_release(baseline);
    tw_experiment_release(experiment);
    tw_engine_destroy(engine);
    return ok;
}

static bool set_grouping(void *settings, const char *value, struct tw_error *err)
{
    return tw_grouping_parse(value, &((struct settings *)settings)->graph.grouping) ||
           tw_fail(err, TW_ERR_INVALID, "'%.100s' is not all, process or thread", value);
}

#define AT(member) offsetof(struct settings, member)

static const struct tw_option options[] = {
    { "--baseline", "TRACE", "compare with another trace", TW_OPTION_TEXT, AT(baseline) },
    { "--folded", NULL, "print folded stacks, not a table", TW_OPTION_SWITCH, AT(folded) },
    { "--json", NULL, "print JSON, not a table", TW_OPTION_SWITCH, AT(json) },
    { "--group-by", "LEVEL", "all (default), process or thread", TW_OPTION_CUSTOM,
      .set = set_grouping },
    { "--inverted", NULL, "start from the functions that time was spent in", TW_OPTION_SWITCH,
      AT(graph.inverted) },
    { "--tid", "TID", "only this thread; may be repeated", TW_OPTION_WORDS, AT(tids) },
    { "--range", "START:END", "clip calls to these times, in nanoseconds", TW_OPTION_RANGE,
      AT(graph.range) },
    { "--max-nodes", "N", "only the N heaviest paths", TW_OPTION_NUMBER, AT(max_nodes), 1,
      INT64_MAX },
    { NULL },
};

static const struct settings defaults = { .graph.range = { TW_TIME_MIN, TW_TIME_MAX },
                                          .max_nodes = INT64_MAX };

const struct tw_command tw_callgraph_command = {
    .name = "callgraph",
    .operands = "TRACE",
    .summary = "print a trace's call graph",
    .least_operands = 1,
    .most_operands = 1,
    .options = options,
    .default_settings = &defaults,
    .settings_bytes = sizeof defaults,
    .run = run,
};
