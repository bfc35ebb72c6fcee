#include "analyses/callgraph/graph.h"

void tw_graph_free(struct tw_graph *graph)
{
    free(graph->nodes.items);
    tw_names_free(&graph->names);
    tw_names_free(&graph->warnings);
    tw_names_free(&graph->measure_names);
    free(graph->measures.items);
    tw_map_free(&graph->children);
    *graph = (struct tw_graph){ 0 };
}

void tw_graph_take_nodes(struct tw_graph *graph, struct tw_graph *other)
{
    const struct tw_graph old = *graph;

    graph->nodes = other->nodes;
    graph->names = other->names;
    graph->children = other->children;
    graph->last_mapped = other->last_mapped;
    other->nodes = old.nodes;
    other->names = old.names;
    other->children = old.children;
    tw_graph_free(other);
}

void tw_grafter_free(struct tw_grafter *grafter)
{
    tw_name_map_free(&grafter->names);
    free(grafter->node_of_path.items);
    free(grafter->placed.items);
    free(grafter->pending.items);
}

/* A child that the caller knows to be new; or 0. */
static uint32_t add_child(struct tw_graph *graph, uint32_t parent, tw_name name,
                          struct tw_error *err)
{
    if (graph->nodes.count == TW_MAX_CALL_PATHS) {
        tw_error_set(err, TW_ERR_LIMIT,
                     "the call graph would have more than %d nodes; ask for fewer threads or a "
                     "shorter range",
                     TW_MAX_CALL_PATHS);
        return 0;
    }
    if (!tw_array_extend(&graph->nodes, 1) ||
        !tw_array_push(&graph->nodes, (struct tw_graph_node){ parent, name }))
        return tw_fail_memory(err);
    return (uint32_t)graph->nodes.count - 1;
}

uint32_t tw_graph_child(struct tw_graph *graph, uint32_t parent, tw_name name, struct tw_error *err)
{
    while (graph->last_mapped + 1 < graph->nodes.count) {
        const struct tw_graph_node *next = &graph->nodes.items[++graph->last_mapped];

        if (!tw_map_put(&graph->children, next->parent, next->name, graph->last_mapped))
            return tw_fail_memory(err);
    }
    uint32_t node = tw_map_get(&graph->children, parent, name);

    return node ? node : add_child(graph, parent, name, err);
}

static void add_calls(struct tw_graph_node *node, enum tw_graph_side side,
                      const struct tw_graph_times *times, int64_t min_ns, int64_t max_ns)
{
    if (side == TW_SIDE_CURRENT && times->calls) {
        node->min_ns = node->side[side].calls ? TW_MIN(node->min_ns, min_ns) : min_ns;
        node->max_ns = TW_MAX(node->max_ns, max_ns);
    }
    tw_graph_times_add(&node->side[side], times);
}

void tw_graph_node_add(struct tw_graph_node *node, const struct tw_graph_node *more)
{
    for (enum tw_graph_side side = 0; side < TW_SIDE_COUNT; side++)
        add_calls(node, side, &more->side[side], more->min_ns, more->max_ns);
}

bool tw_graph_add(struct tw_graph *graph, const struct tw_graph *more, struct tw_error *err)
{
    uint32_t *targets = tw_alloc(more->nodes.count, sizeof *targets, err); /* By node of `more`. */
    bool ok = targets;

    for (uint32_t i = 1; ok && i < more->nodes.count; i++) {
        const struct tw_graph_node *node = &more->nodes.items[i];

        targets[i] = tw_graph_child(graph, targets[node->parent],
                                    tw_names_intern(&graph->names, tw_graph_name(more, i)), err);
        ok = targets[i];
        if (!ok)
            break;
        graph->nodes.items[targets[i]].is_group |= node->is_group;
        tw_graph_node_add(&graph->nodes.items[targets[i]], node);
    }
    for (tw_name line = 1; line < tw_names_limit(&more->warnings); line++)
        tw_names_intern(&graph->warnings, tw_names_text(&more->warnings, line));
    free(targets);
    return ok && tw_names_check(&graph->names, err);
}

/* Makes the nodes for a path and for those of its ancestors that have none yet. */
static uint32_t node_for_path(struct tw_grafter *grafter, uint32_t path, uint32_t under,
                              struct tw_error *err)
{
    const struct tw_call_path *paths = grafter->index->paths.items;
    uint32_t *node_of_path = grafter->node_of_path.items;

    grafter->pending.count = 0;
    for (; path && !node_of_path[path]; path = paths[path].parent) {
        if (!tw_array_push(&grafter->pending, path) || !tw_array_push(&grafter->placed, path))
            return tw_fail_memory(err);
    }
    uint32_t node = path ? node_of_path[path] : under;

    while (grafter->pending.count) {
        path = grafter->pending.items[--grafter->pending.count];
        tw_name shown = tw_symbols_name(grafter->symbols, paths[path].name);
        tw_name name = tw_name_map_get(&grafter->names, shown);

        /* Weights have each path once, so under a new node only symbols can make two alike. */
        node = node_of_path[path] = node >= grafter->first_new && !grafter->symbols->merges
                                        ? add_child(grafter->graph, node, name, err)
                                        : tw_graph_child(grafter->graph, node, name, err);
        if (!node)
            return 0;
    }
    return node;
}

bool tw_graft(struct tw_grafter *grafter, const struct tw_path_weights *weights,
              const struct tw_str *group, struct tw_error *err)
{
    struct tw_graph *graph = grafter->graph;
    const struct tw_sums *sums = &weights->sums;
    uint32_t under = 0;

    if (!sums->keys.count)
        return true;
    if (!grafter->names.from &&
        (!tw_name_map_bind(&grafter->names, grafter->symbols->names, &graph->names) ||
         !tw_array_extend(&grafter->node_of_path, grafter->index->paths.count)))
        return tw_fail_memory(err);
    grafter->first_new = graph->nodes.count;
    if (group) {
        under = tw_graph_child(graph, 0, tw_names_intern(&graph->names, *group), err);
        if (!under)
            return false;
        graph->nodes.items[under].is_group = true;
    }
    for (size_t i = 0; i < sums->keys.count; i++) {
        const struct tw_sum *sum = &sums->sums.items[i];
        const struct tw_graph_times *times = &weights->times.items[i];

        if (!sums->keys.items[i] || !(times->calls || times->unfinished_calls))
            continue;
        uint32_t node = node_for_path(grafter, sums->keys.items[i], under, err);

        if (!node)
            return false;
        add_calls(&graph->nodes.items[node], grafter->side, times, sum->min_ns, sum->max_ns);
        if (under && graph->nodes.items[node].parent == under)
            tw_graph_times_add(&graph->nodes.items[under].side[grafter->side],
                               &(struct tw_graph_times){ .total_ns = times->total_ns,
                                                         .unfinished_ns = times->unfinished_ns });
    }
    while (grafter->placed.count)
        grafter->node_of_path.items[grafter->placed.items[--grafter->placed.count]] = 0;
    return tw_names_check(&graph->names, err);
}

static bool add_inverted(const struct tw_graph *graph, uint32_t leaf, uint32_t group,
                         struct tw_graph *inverted, struct tw_name_map *names, struct tw_error *err)
{
    const struct tw_graph_node *nodes = graph->nodes.items;
    uint32_t under = group;
    struct tw_graph_node own = { .min_ns = nodes[leaf].min_ns, .max_ns = nodes[leaf].max_ns };

    for (size_t side = 0; side < TW_SIDE_COUNT; side++) {
        const struct tw_graph_times *times = &nodes[leaf].side[side];

        own.side[side] = (struct tw_graph_times){ times->calls, times->self_ns, times->self_ns };
    }
    if (!own.side[TW_SIDE_CURRENT].calls && !own.side[TW_SIDE_BASELINE].calls)
        return true;
    for (uint32_t at = leaf; at && !nodes[at].is_group; at = nodes[at].parent) {
        under = tw_graph_child(inverted, under, tw_name_map_get(names, nodes[at].name), err);
        if (!under)
            return false;
        tw_graph_node_add(&inverted->nodes.items[under], &own);
        own.side[TW_SIDE_CURRENT].self_ns = own.side[TW_SIDE_BASELINE].self_ns = 0;
    }
    for (size_t side = 0; group && side < TW_SIDE_COUNT; side++) {
        int64_t *total_ns = &inverted->nodes.items[group].side[side].total_ns;

        *total_ns = tw_add_saturating(*total_ns, own.side[side].total_ns);
    }
    return true;
}

bool tw_graph_invert(const struct tw_graph *graph, struct tw_graph *inverted,
                     const atomic_bool *cancel, struct tw_error *err)
{
    uint32_t *group_of = tw_alloc(graph->nodes.count, sizeof *group_of, err); /* In `inverted`. */
    struct tw_name_map names = { 0 };
    bool ok = group_of &&
              (tw_name_map_bind(&names, &graph->names, &inverted->names) || tw_fail_memory(err));

    for (uint32_t i = 1; ok && i < graph->nodes.count; i++) {
        const struct tw_graph_node *node = &graph->nodes.items[i];

        if (!node->is_group) {
            group_of[i] = group_of[node->parent];
            ok =
                tw_go_on(cancel, err) && add_inverted(graph, i, group_of[i], inverted, &names, err);
            continue;
        }
        group_of[i] = tw_graph_child(inverted, 0, tw_name_map_get(&names, node->name), err);
        ok = group_of[i];
        if (ok)
            inverted->nodes.items[group_of[i]].is_group = true;
    }
    tw_name_map_free(&names);
    free(group_of);
    return ok && tw_names_check(&inverted->names, err);
}

struct weighed {
    int64_t weight_ns;
    uint32_t node;
};

struct links {
    uint32_t first_child, next_sibling;
};

static int heaviest_first(const void *left, const void *right)
{
    const struct weighed *a = left;
    const struct weighed *b = right;

    return a->weight_ns != b->weight_ns ? TW_COMPARE(b->weight_ns, a->weight_ns)
                                        : TW_COMPARE(a->node, b->node);
}

/* Moves the `most` heaviest to the front, in no order: quickselect. */
static void select_heaviest(struct weighed *items, size_t count, size_t most)
{
    for (size_t low = 0, high = count; high - low > 1 && most < high;) {
        size_t chosen = low + tw_hash_pair(low, high, tw_hash_table_seed) % (high - low);
        struct weighed pivot = items[chosen];
        size_t heavier_end = low;

        items[chosen] = items[high - 1];
        for (size_t i = low; i + 1 < high; i++) {
            struct weighed item = items[i];

            if (heaviest_first(&item, &pivot) < 0) {
                items[i] = items[heavier_end];
                items[heavier_end++] = item;
            }
        }
        items[high - 1] = items[heavier_end];
        items[heavier_end] = pivot;
        if (heavier_end >= most)
            high = heavier_end;
        else
            low = heavier_end + 1;
    }
}

/* A node never weighs more than its parent, and wins no tie against it, so the heaviest nodes
 * always include their ancestors. */
static void weigh(const struct tw_graph *graph, struct weighed *items)
{
    items[0] = (struct weighed){ INT64_MAX, 0 };
    for (uint32_t i = 1; i < graph->nodes.count; i++) {
        const struct tw_graph_node *node = &graph->nodes.items[i];
        int64_t own_ns =
            TW_MAX(node->side[TW_SIDE_CURRENT].total_ns, node->side[TW_SIDE_BASELINE].total_ns);

        items[i] = (struct weighed){ TW_MIN(own_ns, items[node->parent].weight_ns), i };
    }
}

bool tw_graph_order(const struct tw_graph *graph, size_t most, tw_graph_nodes *order,
                    struct tw_error *err)
{
    if (graph->nodes.count == 0)
        return true;
    size_t kept = TW_MIN(most, graph->nodes.count - 1);
    struct weighed *items = tw_alloc(graph->nodes.count, sizeof *items, err);
    struct links *links = tw_alloc(graph->nodes.count, sizeof *links, err);
    bool ok =
        items && links && (tw_array_reserve(order, order->count + kept) || tw_fail_memory(err));

    if (ok) {
        weigh(graph, items);
        select_heaviest(items + 1, graph->nodes.count - 1, kept);
        qsort(items + 1, kept, sizeof *items, heaviest_first);
        for (size_t i = kept; i > 0; i--) {
            struct links *parent = &links[graph->nodes.items[items[i].node].parent];

            links[items[i].node].next_sibling = parent->first_child;
            parent->first_child = items[i].node;
        }
    }
    for (uint32_t at = ok ? links[0].first_child : 0; at;) {
        order->items[order->count++] = at;
        if (links[at].first_child) {
            at = links[at].first_child;
            continue;
        }
        while (at && !links[at].next_sibling)
            at = graph->nodes.items[at].parent;
        at = links[at].next_sibling;
    }
    free(items);
    free(links);
    return ok;
}

tw_own_weight *tw_graph_own_weights(const struct tw_graph *graph, const tw_graph_nodes *order,
                                    struct tw_error *err)
{
    tw_own_weight *own = tw_alloc(graph->nodes.count, sizeof *own, err);

    for (size_t i = 0; own && i < order->count; i++) {
        const struct tw_graph_node *node = &graph->nodes.items[order->items[i]];

        for (size_t side = 0; side < TW_SIDE_COUNT; side++) {
            own[order->items[i]][side] = node->side[side].total_ns;
            own[node->parent][side] =
                TW_MAX(own[node->parent][side] - node->side[side].total_ns, 0);
        }
    }
    return own;
}
