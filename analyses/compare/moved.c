#include "analyses/compare/moved.h"

#include "analyses/compare/comparison.h"

/* A function's self time on the paths where it has more calls, and on those where it has fewer. */
struct function {
    double gained, lost;
};

static int64_t calls_change(const struct tw_graph_node *node)
{
    return node->side[TW_SIDE_CURRENT].calls - node->side[TW_SIDE_BASELINE].calls;
}

/* The change of self time, if the calls changed the same way. */
static double change_with_calls(const struct tw_graph_node *node)
{
    double change = (double)tw_self_change(node);

    return change * (double)calls_change(node) > 0 ? change : 0;
}

/* The self time that came from the function's other paths or, if negative, went to them. */
static double exchanged(const struct tw_graph_node *node, const struct function *functions)
{
    const struct function *function = &functions[node->name];
    double change = change_with_calls(node);

    if (change == 0)
        return 0;
    return change * (TW_MIN(function->gained, function->lost) /
                     (change > 0 ? function->gained : function->lost));
}

static double newly_finished(const struct tw_graph_node *node)
{
    int64_t fall = node->side[TW_SIDE_BASELINE].unfinished_self_ns -
                   node->side[TW_SIDE_CURRENT].unfinished_self_ns;

    return TW_MAX(TW_MIN((double)fall, change_with_calls(node)), 0);
}

/* What is exchanged within a subtree cancels, so a common caller is excused nothing. */
static void add_exchanges(const struct tw_graph *graph, const struct function *functions,
                          double *moved)
{
    for (size_t i = graph->nodes.count; i-- > 1;) {
        const struct tw_graph_node *node = &graph->nodes.items[i];

        moved[i] += exchanged(node, functions) + newly_finished(node);
        moved[node->parent] += moved[i];
        moved[i] = TW_MAX(moved[i], 0);
    }
}

/* `released` is, by node, the self time that it and its callers lost to calls that appeared. */
static void add_released(const struct tw_graph *graph, const struct function *functions,
                         int64_t granularity_ns, double *released, double *moved)
{
    for (size_t i = 1; i < graph->nodes.count; i++) {
        const struct tw_graph_node *node = &graph->nodes.items[i];
        double inherited = calls_change(node) > 0 ? released[node->parent] : 0;
        double fall = exchanged(node, functions) - (double)tw_self_change(node);
        /* If these are new work after all, the caller grows, and is judged for that. */
        double unrecorded = node->parent ? (double)granularity_ns * (double)calls_change(node) : 0;

        moved[i] += TW_MAX(inherited, unrecorded);
        released[i] = inherited + TW_MAX(fall, 0);
    }
}

double *tw_find_moved(const struct tw_graph *graph, int64_t granularity_ns, struct tw_error *err)
{
    struct function *functions = tw_alloc(tw_names_limit(&graph->names), sizeof *functions, err);
    double *released = tw_alloc(graph->nodes.count, sizeof *released, err);
    double *moved = functions && released ? tw_alloc(graph->nodes.count, sizeof *moved, err) : NULL;

    for (size_t i = 1; moved && i < graph->nodes.count; i++) {
        const struct tw_graph_node *node = &graph->nodes.items[i];
        double change = change_with_calls(node);

        functions[node->name].gained += TW_MAX(change, 0);
        functions[node->name].lost += TW_MAX(-change, 0);
    }
    if (moved) {
        add_exchanges(graph, functions, moved);
        add_released(graph, functions, granularity_ns, released, moved);
    }
    free(functions);
    free(released);
    return moved;
}
