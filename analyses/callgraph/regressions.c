#include "analyses/callgraph/regressions.h"

bool tw_threshold_parse(struct tw_threshold *threshold, const char *text, struct tw_error *err)
{
    static const struct {
        const char *unit;
        double ns;
    } units[] = {
        { "%", 0 }, { "ns", 1 }, { "us", 1e3 }, { "µs", 1e3 }, { "ms", 1e6 }, { "s", 1e9 }
    };
    size_t digits = strspn(text, "0123456789.");
    const char *unit = text + digits + (text[digits] == ' ');
    double number;

    for (size_t i = 0; i < TW_ARRAY_LEN(units); i++) {
        if (strcmp(unit, units[i].unit) != 0 ||
            !tw_str_to_real((struct tw_str){ text, digits }, &number))
            continue;
        if (units[i].ns > 0)
            threshold->growth_ns = (int64_t)TW_MIN(number * units[i].ns + 0.5, 0x1p62);
        else
            threshold->percent = number;
        threshold->is_set = true;
        return true;
    }
    return tw_fail(err, TW_ERR_INVALID,
                   "'%.100s' is neither a percentage such as 10%% nor a duration such as 5ms",
                   text);
}

bool tw_threshold_is_passed(const struct tw_threshold *threshold, const struct tw_graph_node *node)
{
    int64_t growth_ns = tw_total_change_ns(node);

    return threshold->is_set && growth_ns > threshold->growth_ns &&
           100 * (double)growth_ns >
               threshold->percent * (double)node->side[TW_SIDE_BASELINE].total_ns;
}

static int worst_first(const void *left, const void *right, void *context)
{
    const struct tw_graph_node *nodes = context;
    const struct tw_graph_node *a = &nodes[*(const uint32_t *)left];
    const struct tw_graph_node *b = &nodes[*(const uint32_t *)right];
    int order = TW_COMPARE(tw_self_change_ns(b), tw_self_change_ns(a));

    if (!order)
        order = TW_COMPARE(tw_total_change_ns(b), tw_total_change_ns(a));
    return order ? order : TW_COMPARE(a, b);
}

bool tw_graph_order_by_regression(const struct tw_graph *graph, tw_graph_nodes *order,
                                  struct tw_error *err)
{
    for (uint32_t node = 1; node < graph->nodes.count; node++) {
        if (!tw_array_push(order, node))
            return tw_fail_memory(err);
    }
    if (order->count)
        qsort_r(order->items, order->count, sizeof *order->items, worst_first, graph->nodes.items);
    return true;
}
