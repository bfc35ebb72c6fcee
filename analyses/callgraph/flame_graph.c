/* Within a selection's slot, a process or thread has its attribute as its id. Rows follow the
 * attributes: each lane has as many as it is deep, and a group uses those of its deepest lane. */
#include "analyses/callgraph/flame_graph.h"

#include "analyses/callgraph/collect.h"
#include "analyses/callgraph/derived.h"
#include "analyses/callgraph/layout.h"
#include "analyses/callgraph/selections.h"
#include "analyses/callstack/flame_chart.h"
#include "analyses/engine/rows.h"
#include "base/units.h"

/* The lanes that are merged into one graph. */
struct group {
    size_t first, end, deepest;
};

struct flame {
    const struct tw_view *view;
    const struct tw_call_index *index;
    size_t first_row_id, ids_per_slot;
    const struct tw_symbols *symbols;
    uint32_t *same_path; /* If names merge, by path: the first that is shown as the same. */
    struct tw_sums sums, unmerged;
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
    tw_sums_free(&flame->sums);
    tw_sums_free(&flame->unmerged);
    tw_flame_layout_free(&flame->layout);
    tw_buffer_free(&flame->label);
    return ok;
}

bool tw_flame_graph_applies(const void *source)
{
    const struct tw_stacks *stacks = source;

    for (size_t i = 0; i < stacks->stacks.count; i++) {
        if (stacks->stacks.items[i].calls || stacks->stacks.items[i].samples)
            return true;
    }
    return false;
}

static struct group group_around(const struct tw_call_index *index, size_t lane,
                                 enum tw_grouping grouping)
{
    const struct tw_stack *stacks = index->stacks->stacks.items;
    struct group group = { lane, lane + 1, lane };

    if (grouping == TW_GROUP_THREAD)
        return group;
    while (group.first > 0 &&
           (grouping == TW_GROUP_ALL || stacks[group.first - 1].process == stacks[lane].process))
        group.first--;
    while (group.end < index->lanes.count &&
           (grouping == TW_GROUP_ALL || stacks[group.end].process == stacks[lane].process))
        group.end++;
    group.deepest = group.first;
    for (size_t i = group.first; i < group.end; i++) {
        if (index->lanes.items[i].depth > index->lanes.items[group.deepest].depth)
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
    const struct tw_sums *unmerged = &flame->unmerged;

    tw_sums_clear(&flame->sums);
    tw_sums_clear(&flame->unmerged);
    if (!tw_call_index_sum(flame->index, group.first, group.end, range, flame->view->cancel,
                           flame->same_path ? &flame->unmerged : &flame->sums, err))
        return false;
    for (size_t i = 0; flame->same_path && i < unmerged->keys.count; i++)
        tw_sums_add(&flame->sums, flame->same_path[unmerged->keys.items[i]],
                    &unmerged->sums.items[i]);
    return !flame->sums.failed || tw_fail_memory(err);
}

static struct tw_flame_node node_of_sum(const struct flame *flame, size_t at)
{
    const struct tw_sums *sums = &flame->sums;
    struct tw_call_path path = flame->index->paths.items[sums->keys.items[at]];
    uint32_t parent = flame->same_path ? flame->same_path[path.parent] : path.parent;
    uint32_t place = parent && tw_sums_find(sums, parent) ? sums->places.items[parent] : 0;

    /* A range may hold a call that outlasts its caller, and nothing of the caller. */
    return (struct tw_flame_node){ place, parent && !place ? 0 : sums->sums.items[at].total_ns,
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
    flame->layout.nodes.count = 0;
    for (size_t i = 0; i < flame->sums.keys.count; i++) {
        if (!tw_array_push(&flame->layout.nodes, node_of_sum(flame, i)))
            return tw_fail_memory(err);
    }
    return tw_flame_lay_out(&flame->layout, err);
}

/* The tree. */

struct extent {
    struct group group;
    int64_t weight_ns;
    size_t depth;
};

typedef TW_ARRAY(struct extent) extents;

static bool measure(struct flame *flame, size_t slot, struct tw_flame_selection selection,
                    extents *found, struct tw_error *err)
{
    const struct tw_call_index *index = flame->index;

    for (size_t lane = 0; lane < index->lanes.count;) {
        struct extent extent = { .group = group_around(index, lane, selection.grouping) };

        if (slot < TW_FIXED_FLAME_SLOTS) {
            extent.depth = index->lanes.items[extent.group.deepest].depth;
            for (size_t i = extent.group.first; i < extent.group.end; i++)
                extent.weight_ns = tw_time_clamp(
                    tw_add_saturating(extent.weight_ns, index->lanes.items[i].weight_ns));
        } else if (lay_out(flame, slot, extent.group, selection.range, err)) {
            extent.depth = flame->layout.row_ends.count;
            extent.weight_ns = flame->layout.weight_ns;
        } else {
            return false;
        }
        if (extent.depth && !tw_array_push(found, extent))
            return tw_fail_memory(err);
        lane = extent.group.end;
    }
    return true;
}

static void send_in_slot(struct tw_sink *sink, struct tw_entry entry, size_t base,
                         int64_t weight_ns)
{
    entry.id += (int32_t)base;
    entry.parent += entry.parent == TW_NO_ENTRY ? 0 : (int32_t)base;
    entry.span = (struct tw_range){ 0, weight_ns };
    sink->entry(sink, &entry);
}

static void send_group(struct flame *flame, size_t base, enum tw_grouping grouping,
                       const struct extent *extent, struct tw_sink *sink)
{
    const struct tw_stacks *stacks = flame->index->stacks;
    const struct tw_stack *stack = &stacks->stacks.items[extent->group.deepest];
    struct tw_entry row = { .id = grouping == TW_GROUP_ALL ? TW_ROOT_ENTRY
                                                           : (int32_t)stack->process };

    if (grouping == TW_GROUP_THREAD && stack->thread) {
        row = tw_flame_thread_entry(flame->view, stacks, stack, &flame->label);
        send_in_slot(sink, row, base, extent->weight_ns);
    }
    row.parent = row.id;
    row.has_data = true;
    for (size_t depth = 0; depth < extent->depth; depth++) {
        struct tw_label label = tw_label_integer((int64_t)depth);

        row.id = (int32_t)(flame->first_row_id +
                           flame->index->lanes.items[extent->group.deepest].first_row + depth);
        row.labels[0] = tw_str_of(label.text);
        send_in_slot(sink, row, base, extent->weight_ns);
    }
}

/* The heaviest of the groups from `from` on; with `one_process`, only while the process is the
 * same. */
static int64_t heaviest(const struct flame *flame, const extents *found, size_t from,
                        bool one_process)
{
    const struct tw_stack *stacks = flame->index->stacks->stacks.items;
    int64_t weight_ns = 0;

    for (size_t i = from; i < found->count; i++) {
        if (one_process && stacks[found->items[i].group.first].process !=
                               stacks[found->items[from].group.first].process)
            break;
        weight_ns = TW_MAX(weight_ns, found->items[i].weight_ns);
    }
    return weight_ns;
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

static bool send_tree(const struct tw_view *view, struct tw_sink *sink, struct tw_error *err)
{
    struct flame flame = begin(view);
    const struct tw_stacks *stacks = flame.index->stacks;
    size_t slot_count = view->id_limit / flame.ids_per_slot;
    struct tw_flame_selection selection;
    extents found = { 0 };
    tw_attr process = TW_ROOT_ATTR;

    if (!read_selection(view, &selection, err))
        return false;
    if (slot_count <= TW_FIXED_FLAME_SLOTS)
        return tw_fail(err, TW_ERR_LIMIT,
                       "the flame graph has too many rows for an experiment of this many traces");
    size_t slot = tw_flame_slot(flame.index->selections, selection, slot_count);
    size_t base = slot * flame.ids_per_slot;
    bool ok = measure(&flame, slot, selection, &found, err);

    send_in_slot(sink, tw_root_entry(view), base, heaviest(&flame, &found, 0, false));
    for (size_t i = 0; ok && i < found.count; i++) {
        const struct tw_stack *stack = &stacks->stacks.items[found.items[i].group.first];

        if (selection.grouping != TW_GROUP_ALL && stack->process != process)
            send_in_slot(sink, tw_flame_process_entry(view, stacks, stack, &flame.label), base,
                         heaviest(&flame, &found, i, true));
        process = stack->process;
        send_group(&flame, base, selection.grouping, &found.items[i], sink);
    }
    free(found.items);
    return finish(&flame, ok, err);
}

/* Rows. */

/* Lays out the graph that an entry is a row of. `*is_row` is false for any other id. */
static bool find_row(struct flame *flame, uint32_t entry, bool *is_row, size_t *depth,
                     struct tw_error *err)
{
    const struct tw_call_lane *lanes = flame->index->lanes.items;
    size_t slot = entry / flame->ids_per_slot;
    struct tw_flame_selection selection;

    *is_row = entry % flame->ids_per_slot >= flame->first_row_id &&
              tw_flame_slot_find(flame->index->selections, slot, &selection);
    if (!*is_row)
        return true;
    size_t row = entry % flame->ids_per_slot - flame->first_row_id;
    size_t lane = 0;

    for (size_t high = flame->index->lanes.count; lane < high;) {
        size_t middle = lane + (high - lane) / 2;

        if (lanes[middle].first_row + lanes[middle].depth <= row)
            lane = middle + 1;
        else
            high = middle;
    }
    *depth = row - lanes[lane].first_row;
    return lay_out(flame, slot, group_around(flame->index, lane, selection.grouping),
                   selection.range, err);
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

static void describe(const struct tw_flame_box *box, const struct tw_sum *sum, struct tw_sink *sink)
{
    sink->detail(sink, TW_STR("Object"), box->name);
    tw_sink_detail(sink, "Number of calls", tw_label_integer(sum->count).text);
    tw_sink_detail(sink, "Duration", "");
    tw_sink_detail(sink, "\tTotal duration", tw_label_duration((double)sum->total_ns).text);
    tw_sink_detail(sink, "\tAverage duration", tw_label_duration(tw_sum_mean(sum)).text);
    tw_sink_detail(sink, "\tMaximum duration", tw_label_duration((double)sum->max_ns).text);
    tw_sink_detail(sink, "\tMinimum duration", tw_label_duration((double)sum->min_ns).text);
    tw_sink_detail(sink, "\tDeviation", tw_label_duration(tw_sum_deviation(sum)).text);
    tw_sink_detail(sink, "Self time", "");
    tw_sink_detail(sink, "\tTotal self time", tw_label_duration((double)box->self_ns).text);
    tw_sink_detail(sink, "\tAverage self time",
                   tw_label_duration((double)box->self_ns / (double)sum->count).text);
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
        describe(box, &flame.sums.sums.items[box->node], sink);
    return finish(&flame, ok, err);
}

const struct tw_output_class tw_flame_graph_output = {
    .id = TW_TRACE_COMPASS "analysis.profiling.core.flamegraph",
    .name = "Flame Graph",
    .description = "Where each thread's time went: its calls, merged by their path",
    .named_after_calls = true,
    .type = TW_OUTPUT_GANTT_CHART,
    .analysis = &tw_callgraph_analysis,
    .config_types = (const struct tw_config_type *const[]){ &tw_differential_config,
                                                            &tw_inverted_config, NULL },
    .applies = tw_flame_graph_applies,
    .styles = tw_flame_send_styles,
    .tree = send_tree,
    .rows = send_rows,
    .tooltip = send_tooltip,
};
