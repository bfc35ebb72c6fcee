/* Within a selection's slot, a process or thread has its attribute as its id. Rows follow the
 * attributes: each list has as many as it is deep, and a group uses those of its deepest list. So
 * a row also tells its measure. */
#include "analyses/callgraph/flame_graph.h"

#include "analyses/callgraph/collect.h"
#include "analyses/callgraph/layout.h"
#include "analyses/callgraph/measures.h"
#include "analyses/callgraph/selections.h"
#include "analyses/callstack/flame_chart.h"
#include "analyses/common/views/rows.h"
#include "base/text/units.h"

const struct tw_column tw_flame_graph_columns[] = {
    { "Name", TW_DATA_STRING, NULL },
    { "Total", TW_DATA_STRING, "What the graph weighs" },
    { "Unfinished", TW_DATA_STRING, "The time of calls that never ended, which is left out" },
    { NULL },
};

void tw_flame_send_entry(struct tw_entry entry, const struct tw_flame_weight *shown,
                         struct tw_str measure, enum tw_unit unit, struct tw_sink *sink)
{
    struct tw_weight_text weight = { "" };
    struct tw_label unfinished = { "" };

    if (shown)
        weight = tw_weight_text((double)shown->weight, measure, unit);
    if (shown && shown->unfinished_ns)
        unfinished = tw_label_duration((double)shown->unfinished_ns);
    entry.labels[1] = tw_str_of(weight.text);
    entry.labels[2] = tw_str_of(unfinished.text);
    if (entry.parent == TW_NO_ENTRY) {
        size_t at = 0;

        while (entry.metadata[at].key)
            at++;
        entry.metadata[at] = (struct tw_metadata){ "measure", measure };
        entry.metadata[at + 1] = (struct tw_metadata){ "unit", tw_str_of(tw_unit_name(unit)) };
    }
    sink->entry(sink, &entry);
}

void tw_flame_describe_weight(int64_t weight, struct tw_str measure, enum tw_unit unit,
                              struct tw_sink *sink)
{
    tw_sink_detail(sink, "Duration", tw_weight_text((double)weight, measure, unit).text);
}

/* The lists that are merged into one graph. */
struct group {
    size_t first, end, deepest;
};

struct flame {
    const struct tw_view *view;
    const struct tw_call_index *index;
    const struct tw_call_measure *measure;
    size_t first_row_id, ids_per_slot;
    const struct tw_symbols *symbols;
    uint32_t *same_path; /* If names merge, by path: the first that is shown as the same. */
    struct tw_path_weights weights;
    struct tw_flame_layout layout; /* Its nodes are the sums, in their order. */
    struct tw_buffer label;
    size_t slot; /* These two tell what is laid out, if `laid.end` is not 0. */
    struct group laid;
};

static struct flame begin(const struct tw_view *view)
{
    const struct tw_call_index *index = view->result;
    size_t attr_count = tw_state_attr_count(index->stacks->state);

    return (struct flame){ .view = view,
                           .index = index,
                           .first_row_id = attr_count,
                           .ids_per_slot = attr_count + index->row_count };
}

static bool finish(struct flame *flame, bool ok, struct tw_error *err)
{
    ok = ok && tw_buffer_check(&flame->label, err);
    tw_symbols_release(flame->symbols);
    free(flame->same_path);
    tw_path_weights_free(&flame->weights);
    tw_flame_layout_free(&flame->layout);
    tw_buffer_free(&flame->label);
    return ok;
}

bool tw_flame_graph_applies(const void *source)
{
    const struct tw_stacks *stacks = source;

    for (size_t i = 0; i < stacks->stacks.count; i++) {
        if (stacks->stacks.items[i].calls || stacks->stacks.items[i].sample_rows)
            return true;
    }
    return false;
}

static struct group group_around(const struct flame *flame, size_t list, enum tw_grouping grouping)
{
    const struct tw_call_index *index = flame->index;
    tw_attr process = tw_call_list_stack(index, list)->process;
    struct group group = { list, list + 1, list };

    if (grouping == TW_GROUP_THREAD)
        return group;
    while (group.first > flame->measure->first &&
           (grouping == TW_GROUP_ALL ||
            tw_call_list_stack(index, group.first - 1)->process == process))
        group.first--;
    while (group.end < flame->measure->end &&
           (grouping == TW_GROUP_ALL || tw_call_list_stack(index, group.end)->process == process))
        group.end++;
    group.deepest = group.first;
    for (size_t i = group.first; i < group.end; i++) {
        if (index->lists.items[i].totals.depth > index->lists.items[group.deepest].totals.depth)
            group.deepest = i;
    }
    return group;
}

static bool find_names(struct flame *flame, struct tw_error *err)
{
    if (flame->symbols)
        return true;
    flame->symbols = tw_view_symbols(flame->view, flame->index->symbols, err);
    if (flame->symbols && flame->symbols->merges)
        flame->same_path = tw_call_index_merge(flame->index, flame->symbols, err);
    return flame->symbols && (flame->same_path || !flame->symbols->merges);
}

static bool sum_group(struct flame *flame, struct group group, struct tw_range range,
                      struct tw_error *err)
{
    tw_sums_clear(&flame->weights.sums);
    return tw_call_index_sum(flame->index, flame->measure, group.first, group.end, range,
                             flame->view->cancel, &flame->weights.sums, err) &&
           tw_path_weights_settle(&flame->weights, flame->index, flame->same_path, err);
}

static struct tw_flame_node node_of_sum(const struct flame *flame, size_t at)
{
    const struct tw_sums *sums = &flame->weights.sums;
    struct tw_call_path path = flame->index->paths.items[sums->keys.items[at]];
    uint32_t parent = flame->same_path ? flame->same_path[path.parent] : path.parent;
    uint32_t place = parent && tw_sums_find(sums, parent) ? sums->places.items[parent] : 0;

    return (struct tw_flame_node){ place, flame->weights.times.items[at].total_ns,
                                   tw_symbols_text(flame->symbols, path.name) };
}

static bool lay_out(struct flame *flame, size_t slot, struct group group, struct tw_range range,
                    struct tw_error *err)
{
    if (flame->laid.end == group.end && flame->laid.first == group.first && flame->slot == slot)
        return true;
    flame->slot = slot;
    flame->laid = group;
    if (!find_names(flame, err) || !sum_group(flame, group, range, err))
        return false;
    flame->layout.unit = flame->measure->unit;
    flame->layout.measure = flame->measure->name;
    flame->layout.nodes.count = 0;
    for (size_t i = 0; i < flame->weights.sums.keys.count; i++) {
        if (!tw_array_push(&flame->layout.nodes, node_of_sum(flame, i)))
            return tw_fail_memory(err);
    }
    return tw_flame_lay_out(&flame->layout, err);
}

/* The tree. */

struct extent {
    struct group group;
    struct tw_flame_weight shown;
    size_t depth;
};

typedef TW_ARRAY(struct extent) extents;

static void weigh_whole(const struct flame *flame, struct extent *extent)
{
    const struct tw_call_list *lists = flame->index->lists.items;

    extent->depth = lists[extent->group.deepest].totals.depth;
    for (size_t i = extent->group.first; i < extent->group.end; i++) {
        const struct tw_walk_totals *totals = &lists[i].totals;

        tw_flame_weight_add(&extent->shown,
                            (struct tw_flame_weight){
                                totals->weight, TW_MAX(totals->outermost_ns - totals->weight, 0) });
    }
}

static void weigh_laid(const struct flame *flame, struct extent *extent)
{
    extent->depth = flame->layout.row_ends.count;
    extent->shown.weight = flame->layout.weight_ns;
    for (size_t i = 0; i < flame->layout.nodes.count; i++) {
        if (!flame->layout.nodes.items[i].parent)
            extent->shown.unfinished_ns = tw_add_saturating(
                extent->shown.unfinished_ns, flame->weights.times.items[i].unfinished_ns);
    }
}

static bool find_extents(struct flame *flame, size_t slot, struct tw_flame_selection selection,
                         extents *found, struct tw_error *err)
{
    for (size_t list = flame->measure->first; list < flame->measure->end;) {
        struct extent extent = { .group = group_around(flame, list, selection.grouping) };

        if (slot < TW_FIXED_FLAME_SLOTS)
            weigh_whole(flame, &extent);
        else if (lay_out(flame, slot, extent.group, selection.range, err))
            weigh_laid(flame, &extent);
        else
            return false;
        if ((extent.depth || extent.shown.unfinished_ns) && !tw_array_push(found, extent))
            return tw_fail_memory(err);
        list = extent.group.end;
    }
    return true;
}

/* What the entries of one tree share. */
struct tree {
    struct flame *flame;
    size_t base;
    enum tw_grouping grouping;
    extents found;
    struct tw_sink *sink;
};

static void send_in_slot(const struct tree *tree, struct tw_entry entry, int64_t weight,
                         const struct tw_flame_weight *shown)
{
    const struct tw_call_measure *measure = tree->flame->measure;

    entry.id += (int32_t)tree->base;
    entry.parent += entry.parent == TW_NO_ENTRY ? 0 : (int32_t)tree->base;
    entry.span = (struct tw_range){ 0, weight };
    tw_flame_send_entry(entry, shown, measure->name, measure->unit, tree->sink);
}

static void send_group(const struct tree *tree, const struct extent *extent)
{
    struct flame *flame = tree->flame;
    const struct tw_stack *stack = tw_call_list_stack(flame->index, extent->group.deepest);
    struct tw_entry row = { .id = tree->grouping == TW_GROUP_ALL ? TW_ROOT_ENTRY
                                                                 : (int32_t)stack->process };

    if (tree->grouping == TW_GROUP_THREAD && stack->thread) {
        row = tw_flame_thread_entry(flame->view, flame->index->stacks, stack, &flame->label);
        send_in_slot(tree, row, extent->shown.weight, &extent->shown);
    }
    row.parent = row.id;
    row.has_data = true;
    for (size_t depth = 0; depth < extent->depth; depth++) {
        struct tw_label label = tw_label_integer((int64_t)depth);

        row.id = (int32_t)(flame->first_row_id +
                           flame->index->lists.items[extent->group.deepest].first_row + depth);
        row.labels[0] = tw_str_of(label.text);
        send_in_slot(tree, row, extent->shown.weight, NULL);
    }
}

static const struct tw_stack *first_stack(const struct tree *tree, size_t extent)
{
    return tw_call_list_stack(tree->flame->index, tree->found.items[extent].group.first);
}

/* Sends the entry above the groups from `from` on: the root above all, or else a process above its
 * own. It spans the heaviest, and shows their sum. */
static void send_heading(const struct tree *tree, struct tw_entry entry, size_t from)
{
    struct tw_flame_weight sum = { 0 };
    int64_t heaviest = 0;

    for (size_t i = from; i < tree->found.count; i++) {
        const struct tw_flame_weight *shown = &tree->found.items[i].shown;

        if (entry.parent != TW_NO_ENTRY &&
            first_stack(tree, i)->process != first_stack(tree, from)->process)
            break;
        heaviest = TW_MAX(heaviest, shown->weight);
        tw_flame_weight_add(&sum, *shown);
    }
    send_in_slot(tree, entry, heaviest, &sum);
}

static bool read_selection(const struct tw_view *view, struct tw_flame_selection *selection,
                           struct tw_error *err)
{
    *selection = (struct tw_flame_selection){ TW_GROUP_THREAD, TW_ALL_TIME };
    if (!tw_param_range(view->params, "selection_range", &selection->range, err))
        return false;
    if (tw_param(view->params, "selection_range"))
        selection->range = tw_view_own_range(view, selection->range);
    return tw_param_grouping(view->params, &selection->grouping, err);
}

static bool read_measure(struct flame *flame, struct tw_error *err)
{
    static const struct tw_call_measure none = { .name = { "", 0 } };
    struct tw_graph offer = { 0 };
    const char *name = NULL;
    bool ok = tw_param_text(flame->view->params, "measure", &name, err) &&
              tw_graph_choose_for_view(&offer, flame->view, name, err);

    flame->measure = ok ? tw_graph_measure_in(&offer, flame->index) : NULL;
    if (!flame->measure)
        flame->measure = &none;
    tw_graph_free(&offer);
    return ok;
}

static bool send_tree(const struct tw_view *view, struct tw_sink *sink, struct tw_error *err)
{
    struct flame flame = begin(view);
    size_t slot_count = view->id_limit / flame.ids_per_slot;
    struct tw_flame_selection selection;
    tw_attr process = TW_ROOT_ATTR;

    if (!read_selection(view, &selection, err) || !read_measure(&flame, err))
        return false;
    if (slot_count <= TW_FIXED_FLAME_SLOTS)
        return tw_fail(err, TW_ERR_LIMIT,
                       "the flame graph has too many rows for an experiment of this many traces");
    size_t slot = tw_flame_slot(flame.index->selections, selection, slot_count);
    struct tree tree = { &flame, slot * flame.ids_per_slot, selection.grouping, .sink = sink };
    bool ok = find_extents(&flame, slot, selection, &tree.found, err);

    send_heading(&tree, tw_root_entry(view), 0);
    for (size_t i = 0; ok && i < tree.found.count; i++) {
        const struct tw_stack *stack = first_stack(&tree, i);

        if (selection.grouping != TW_GROUP_ALL && stack->process != process)
            send_heading(&tree,
                         tw_flame_process_entry(view, flame.index->stacks, stack, &flame.label), i);
        process = stack->process;
        send_group(&tree, &tree.found.items[i]);
    }
    free(tree.found.items);
    return finish(&flame, ok, err);
}

/* Rows. */

/* Lays out the graph that an entry is a row of. `*is_row` is false for any other id. */
static bool find_row(struct flame *flame, uint32_t entry, bool *is_row, size_t *depth,
                     struct tw_error *err)
{
    const struct tw_call_list *lists = flame->index->lists.items;
    size_t slot = entry / flame->ids_per_slot;
    struct tw_flame_selection selection;

    *is_row = entry % flame->ids_per_slot >= flame->first_row_id &&
              tw_flame_slot_find(flame->index->selections, slot, &selection);
    if (!*is_row)
        return true;
    size_t row = entry % flame->ids_per_slot - flame->first_row_id;
    size_t list = 0;

    for (size_t high = flame->index->lists.count; list < high;) {
        size_t middle = list + (high - list) / 2;

        if (lists[middle].first_row + lists[middle].totals.depth <= row)
            list = middle + 1;
        else
            high = middle;
    }
    *depth = row - lists[list].first_row;
    flame->measure = flame->index->measures.items;
    while (flame->measure->end <= list)
        flame->measure++;
    return lay_out(flame, slot, group_around(flame, list, selection.grouping), selection.range,
                   err);
}

static bool send_rows(const struct tw_view *view, const uint32_t *entries, size_t count,
                      struct tw_window window, struct tw_sink *sink, struct tw_error *err)
{
    struct flame flame = begin(view);
    bool ok = true;

    for (size_t i = 0; ok && i < count; i++) {
        bool is_row;
        size_t depth;

        ok = find_row(&flame, entries[i], &is_row, &depth, err);
        if (ok && is_row)
            tw_flame_send_row(&flame.layout, entries[i], depth, window, sink);
    }
    return finish(&flame, ok, err);
}

static void send_duration(struct tw_sink *sink, const char *key, double duration_ns)
{
    tw_sink_detail(sink, key, tw_label_duration(duration_ns).text);
}

static void describe_calls(const struct tw_sum *sum, const struct tw_graph_times *times,
                           struct tw_sink *sink)
{
    tw_sink_detail(sink, "Number of calls", tw_label_integer(sum->count).text);
    tw_flame_describe_weight(times->total_ns, TW_STR(""), TW_UNIT_NS, sink);
    send_duration(sink, "\tTotal duration", (double)times->total_ns);
    if (sum->count) {
        send_duration(sink, "\tAverage duration", tw_sum_mean(sum));
        send_duration(sink, "\tMaximum duration", (double)sum->max_ns);
        send_duration(sink, "\tMinimum duration", (double)sum->min_ns);
        send_duration(sink, "\tDeviation", tw_sum_deviation(sum));
        tw_sink_detail(sink, "Self time", "");
        send_duration(sink, "\tTotal self time", (double)times->self_ns);
        send_duration(sink, "\tAverage self time", (double)times->self_ns / (double)sum->count);
    }
    if (times->unfinished_calls) {
        tw_sink_detail(sink, "Unfinished calls", tw_label_integer(times->unfinished_calls).text);
        send_duration(sink, "Unfinished time", (double)times->unfinished_ns);
    }
}

static void describe_samples(const struct tw_call_measure *measure,
                             const struct tw_graph_times *times, struct tw_sink *sink)
{
    tw_flame_describe_weight(times->total_ns, measure->name, measure->unit, sink);
    sink->detail(sink, TW_STR("Measure"), measure->name);
    tw_sink_detail(sink, "Number of samples", tw_label_integer(times->calls).text);
    tw_sink_detail(sink, "Total",
                   tw_weight_text((double)times->total_ns, measure->name, measure->unit).text);
    tw_sink_detail(sink, "Self",
                   tw_weight_text((double)times->self_ns, measure->name, measure->unit).text);
}

static void describe(const struct flame *flame, const struct tw_flame_box *box,
                     struct tw_sink *sink)
{
    const struct tw_graph_times *times = &flame->weights.times.items[box->node];

    sink->detail(sink, TW_STR("Object"), box->name);
    if (flame->measure->source)
        describe_samples(flame->measure, times, sink);
    else
        describe_calls(&flame->weights.sums.sums.items[box->node], times, sink);
}

static bool send_tooltip(const struct tw_view *view, struct tw_element element,
                         struct tw_sink *sink, struct tw_error *err)
{
    struct flame flame = begin(view);
    bool is_row;
    size_t depth;
    bool ok = find_row(&flame, element.entry, &is_row, &depth, err);
    const struct tw_flame_box *box =
        ok && is_row ? tw_flame_box_at(&flame.layout, depth, element.ts_ns) : NULL;

    if (box && element.type == TW_ELEMENT_STATE)
        describe(&flame, box, sink);
    return finish(&flame, ok, err);
}

const struct tw_output_class tw_flame_graph_output = {
    .id = TW_TRACE_COMPASS "analysis.profiling.core.flamegraph",
    .name = "Flame Graph",
    .description = "Where each thread's time went: its calls, merged by their path",
    .named_after_calls = true,
    .type = TW_OUTPUT_GANTT_CHART,
    .analysis = &tw_callgraph_analysis,
    .columns = tw_flame_graph_columns,
    .applies = tw_flame_graph_applies,
    .styles = tw_flame_send_styles,
    .tree = send_tree,
    .rows = send_rows,
    .tooltip = send_tooltip,
};
