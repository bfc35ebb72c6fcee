/* A panel is one flame graph: of a thread, a process or all, on one side of the comparison. Ids are
 * counted through the tree, which depends only on the traces and the configuration. */
#include "analyses/callgraph/derived.h"

#include <math.h>
#include <stdio.h>

#include "analyses/callgraph/collect.h"
#include "analyses/callgraph/flame_graph.h"
#include "analyses/callgraph/layout.h"
#include "analyses/callgraph/measures.h"
#include "analyses/callstack/flame_chart.h"
#include "analyses/common/views/rows.h"
#include "analyses/engine/config.h"
#include "analyses/workspace/outputs.h"
#include "base/text/units.h"

#define INVERTED "tracewell.flamegraph.inverted"

enum { SAME = 4, NEW = 2 * SAME + 1, GONE };

static const struct tw_style change_styles[] = {
    { "Over 50% faster", "Change", 0x4575d8, 1 },
    { "Over 25% faster", "Change", 0x709be6, 1 },
    { "Over 10% faster", "Change", 0x9dbdf0, 1 },
    { "Over 2% faster", "Change", 0xc6d8f2, 1 },
    { "Unchanged", "Change", 0xd9d9d9, 1 },
    { "Over 2% slower", "Change", 0xf5cfc4, 1 },
    { "Over 10% slower", "Change", 0xf5a892, 1 },
    { "Over 25% slower", "Change", 0xee7b62, 1 },
    { "Over 50% slower", "Change", 0xdc4437, 1 },
    { "New", "Change", 0xd6409f, 1 },
    { "Gone", "Change", 0x3aa89a, 1 },
};

struct panel {
    uint32_t group;    /* Its node, or 0. */
    size_t first, end; /* The nodes under that, in `order`. */
    enum tw_graph_side side;
    uint32_t id; /* Its rows follow. */
    uint32_t depth;
    struct tw_flame_weight shown;
};

struct derived {
    const struct tw_view *view;
    struct tw_graph offer; /* It has only the measure, which all traces share. */
    struct tw_graph graph;
    tw_graph_nodes order;
    uint32_t *places, *depths; /* By node: in `order`, and from 1 under its group. */
    TW_ARRAY(struct panel) panels;
    struct tw_flame_layout layout;
    const struct panel *laid;
};

static bool finish(struct derived *derived, bool ok)
{
    tw_graph_free(&derived->offer);
    tw_graph_free(&derived->graph);
    free(derived->order.items);
    free(derived->places);
    free(derived->depths);
    free(derived->panels.items);
    tw_flame_layout_free(&derived->layout);
    return ok;
}

static bool read_request(const struct tw_view *view, struct tw_graph_request *request,
                         struct tw_error *err)
{
    const json_t *parameters = view->config->parameters;

    *request =
        (struct tw_graph_request){ .range = TW_ALL_TIME,
                                   .trace = view->trace,
                                   .grouping = TW_GROUP_THREAD,
                                   .inverted = strcmp(view->config->type->id, INVERTED) == 0 };
    return tw_param_grouping(parameters, &request->grouping, err) &&
           tw_param_split_rules(parameters, &request->split_by, err) &&
           tw_param_text(parameters, "measure", &request->measure, err) &&
           tw_param_bool(parameters, "merge_numbered", &request->merges_numbered, err) &&
           tw_param_bool(parameters, "inverted", &request->inverted, err);
}

static struct tw_str measure_name(const struct derived *derived)
{
    return tw_graph_measure_name(&derived->offer, derived->offer.measure);
}

/* Whether a trace has calls that are on no thread's stack, as distributed spans are. */
static bool has_other_calls(struct tw_index *index)
{
    struct tw_error err;

    for (size_t i = 0; i < tw_analysis_count; i++) {
        const struct tw_analysis_class *analysis = tw_analyses[i];
        const void *result = analysis->calls ? tw_index_result(index, analysis, &err) : NULL;
        const struct tw_call_index *calls = result ? analysis->calls(result) : NULL;

        if (calls && calls->measures.count)
            return true;
    }
    return false;
}

static bool applies(const void *result)
{
    struct tw_index *index = (struct tw_index *)result;

    return tw_output_applies(&tw_flame_graph_output, index) || has_other_calls(index);
}

/* A trace that lacks the experiment's measure has an empty graph. */
static bool collect(struct derived *derived, struct tw_error *err)
{
    const struct tw_view *view = derived->view;
    struct tw_view of_calls = *view;
    struct tw_graph_request request;

    of_calls.result = tw_index_result(view->index, &tw_callgraph_analysis, err);
    if (!of_calls.result || !read_request(view, &request, err) ||
        !tw_graph_choose_for_view(&derived->offer, &of_calls, request.measure, err))
        return false;
    request.measure = measure_name(derived).data;
    bool has_measure = tw_graph_measure_in(&derived->offer, of_calls.result) ||
                       (!derived->offer.measure.is_sampled && has_other_calls(view->index));

    return !has_measure ||
           tw_graph_collect(&derived->graph, view->experiment, view->baseline, &request, err);
}

static void weigh(const struct derived *derived, struct panel *panel)
{
    for (size_t at = panel->first; at < panel->end; at++) {
        uint32_t node = derived->order.items[at];
        const struct tw_graph_times *times = &derived->graph.nodes.items[node].side[panel->side];

        if (times->total_ns > 0)
            panel->depth = TW_MAX(panel->depth, derived->depths[node]);
        if (derived->depths[node] == 1)
            tw_flame_weight_add(&panel->shown,
                                (struct tw_flame_weight){ times->total_ns, times->unfinished_ns });
    }
}

static bool list_panels(struct derived *derived, enum tw_graph_side side, size_t *next_id,
                        struct tw_error *err)
{
    const struct tw_graph_node *nodes = derived->graph.nodes.items;
    const uint32_t *order = derived->order.items;

    for (size_t at = 0; at < derived->order.count;) {
        struct panel panel = { .group = nodes[order[at]].is_group ? order[at] : 0, .side = side };

        panel.first = at += panel.group != 0;
        while (at < derived->order.count && !nodes[order[at]].is_group)
            at++;
        panel.end = at;
        panel.id = (uint32_t)*next_id;
        weigh(derived, &panel);
        *next_id += 1 + panel.depth;
        if (panel.depth && !tw_array_push(&derived->panels, panel))
            return tw_fail_memory(err);
    }
    return *next_id <= derived->view->id_limit ||
           tw_fail(err, TW_ERR_LIMIT, "the flame graph has too many rows");
}

static bool begin(struct derived *derived, const struct tw_view *view, struct tw_error *err)
{
    size_t next_id = 1 + TW_SIDE_COUNT; /* After the root and the sides. */

    *derived = (struct derived){ .view = view };
    if (!collect(derived, err) || !tw_graph_order(&derived->graph, SIZE_MAX, &derived->order, err))
        return false;
    derived->places = tw_alloc(derived->graph.nodes.count, sizeof(uint32_t), err);
    derived->depths = tw_alloc(derived->graph.nodes.count, sizeof(uint32_t), err);
    if (!derived->places || !derived->depths)
        return false;
    for (uint32_t at = 0; at < derived->order.count; at++) {
        uint32_t number = derived->order.items[at];
        const struct tw_graph_node *node = &derived->graph.nodes.items[number];

        derived->places[number] = at;
        derived->depths[number] = node->is_group ? 0 : derived->depths[node->parent] + 1;
    }
    return list_panels(derived, TW_SIDE_CURRENT, &next_id, err) &&
           list_panels(derived, TW_SIDE_BASELINE, &next_id, err);
}

static void send_entry(const struct derived *derived, struct tw_entry entry,
                       const struct tw_flame_weight *shown, struct tw_sink *sink)
{
    tw_flame_send_entry(entry, shown, measure_name(derived), derived->offer.measure.unit, sink);
}

static struct tw_flame_weight weigh_side(const struct derived *derived, enum tw_graph_side side)
{
    struct tw_flame_weight sum = { 0 };

    for (size_t i = 0; i < derived->panels.count; i++) {
        if (derived->panels.items[i].side == side)
            tw_flame_weight_add(&sum, derived->panels.items[i].shown);
    }
    return sum;
}

static void send_panel(const struct derived *derived, const struct panel *panel, int32_t parent,
                       struct tw_sink *sink)
{
    struct tw_entry entry = { .id = (int32_t)panel->id,
                              .parent = parent,
                              .span = { 0, panel->shown.weight } };

    if (panel->group) {
        entry.labels[0] = tw_graph_name(&derived->graph, panel->group);
        send_entry(derived, entry, &panel->shown, sink);
        entry.parent = entry.id;
    }
    entry.has_data = true;
    for (uint32_t depth = 0; depth < panel->depth; depth++) {
        struct tw_label label = tw_label_integer(depth);

        entry.id++;
        entry.labels[0] = tw_str_of(label.text);
        send_entry(derived, entry, NULL, sink);
    }
}

static bool send_tree(const struct tw_view *view, struct tw_sink *sink, struct tw_error *err)
{
    static const char *const sides[TW_SIDE_COUNT] = { "This run", "Baseline" };
    struct tw_entry root = tw_root_entry(view);
    struct derived derived;

    if (!begin(&derived, view, err))
        return finish(&derived, false);
    root.span = (struct tw_range){ 0, 0 };
    for (size_t i = 0; i < derived.panels.count; i++)
        root.span.end_ns = TW_MAX(root.span.end_ns, derived.panels.items[i].shown.weight);
    const struct tw_flame_weight shown[] = { weigh_side(&derived, TW_SIDE_CURRENT),
                                             weigh_side(&derived, TW_SIDE_BASELINE) };

    send_entry(&derived, root, &shown[TW_SIDE_CURRENT], sink);
    for (size_t i = 0; i < derived.panels.count; i++) {
        const struct panel *panel = &derived.panels.items[i];
        struct tw_entry side = { .id = 1 + (int32_t)panel->side,
                                 .parent = TW_ROOT_ENTRY,
                                 .span = root.span,
                                 .labels = { tw_str_of(sides[panel->side]) } };

        if (view->baseline && (i == 0 || panel[-1].side != panel->side))
            send_entry(&derived, side, &shown[panel->side], sink);
        send_panel(&derived, panel, view->baseline ? side.id : TW_ROOT_ENTRY, sink);
    }
    return finish(&derived, true);
}

static const char *change_style(const struct tw_graph_node *node)
{
    static const double steps[SAME] = { 0.02, 0.1, 0.25, 0.5 };
    double now = (double)node->side[TW_SIDE_CURRENT].total_ns;
    double before = (double)node->side[TW_SIDE_BASELINE].total_ns;
    size_t step = 0;

    if (now == 0 || before == 0)
        return change_styles[now == 0 ? GONE : NEW].key;
    while (step < SAME && fabs(now - before) > steps[step] * before)
        step++;
    return change_styles[now > before ? SAME + step : SAME - step].key;
}

static bool lay_out(struct derived *derived, const struct panel *panel, struct tw_error *err)
{
    if (derived->laid == panel)
        return true;
    derived->laid = panel;
    derived->layout.unit = derived->offer.measure.unit;
    derived->layout.measure = measure_name(derived);
    derived->layout.nodes.count = 0;
    for (size_t at = panel->first; at < panel->end; at++) {
        uint32_t number = derived->order.items[at];
        const struct tw_graph_node *node = &derived->graph.nodes.items[number];
        size_t parent =
            node->parent == panel->group ? 0 : derived->places[node->parent] - panel->first + 1;
        struct tw_flame_node laid = { (uint32_t)parent, node->side[panel->side].total_ns,
                                      tw_graph_name(&derived->graph, number),
                                      derived->view->baseline ? change_style(node) : NULL };

        if (!tw_array_push(&derived->layout.nodes, laid))
            return tw_fail_memory(err);
    }
    return tw_flame_lay_out(&derived->layout, err);
}

static int against_rows(const void *key, const void *item)
{
    uint32_t entry = *(const uint32_t *)key;
    const struct panel *panel = item;

    return entry <= panel->id ? -1 : entry > panel->id + panel->depth;
}

/* The panel that an entry is a row of, or NULL. */
static const struct panel *panel_of(const struct derived *derived, uint32_t entry)
{
    return derived->panels.count ? bsearch(&entry, derived->panels.items, derived->panels.count,
                                           sizeof(struct panel), against_rows)
                                 : NULL;
}

static bool send_rows(const struct tw_view *view, const uint32_t *entries, size_t count,
                      struct tw_window window, struct tw_sink *sink, struct tw_error *err)
{
    struct derived derived;
    bool ok = begin(&derived, view, err);

    for (size_t i = 0; ok && i < count; i++) {
        const struct panel *panel = panel_of(&derived, entries[i]);

        ok = !panel || lay_out(&derived, panel, err);
        if (ok && panel)
            tw_flame_send_row(&derived.layout, entries[i], entries[i] - panel->id - 1, window,
                              sink);
    }
    return finish(&derived, ok);
}

static struct tw_weight_text text_of(const struct derived *derived, int64_t number, bool is_weight)
{
    return is_weight
               ? tw_weight_text((double)number, measure_name(derived), derived->offer.measure.unit)
               : tw_weight_text((double)number, TW_STR(""), TW_UNIT_COUNT);
}

/* "3 ms (was 2 ms, +50.0%)" */
static void send_figure(const struct derived *derived, const char *key, int64_t now, int64_t before,
                        bool is_weight, struct tw_sink *sink)
{
    char text[3 * sizeof(struct tw_weight_text)];
    int size = snprintf(text, sizeof text, "%s", text_of(derived, now, is_weight).text);

    if (derived->view->baseline && before)
        snprintf(text + size, sizeof text - (size_t)size, " (was %s, %+.1f%%)",
                 text_of(derived, before, is_weight).text,
                 100 * (double)(now - before) / (double)before);
    else if (derived->view->baseline)
        snprintf(text + size, sizeof text - (size_t)size, " (was 0)");
    tw_sink_detail(sink, key, text);
}

static void describe(const struct derived *derived, uint32_t node, int64_t weight_ns,
                     struct tw_sink *sink)
{
    const struct tw_graph_times *now = &derived->graph.nodes.items[node].side[TW_SIDE_CURRENT];
    const struct tw_graph_times *before = &derived->graph.nodes.items[node].side[TW_SIDE_BASELINE];
    bool is_sampled = derived->offer.measure.is_sampled;

    sink->detail(sink, TW_STR("Object"), tw_graph_name(&derived->graph, node));
    tw_flame_describe_weight(weight_ns, measure_name(derived), derived->offer.measure.unit, sink);
    if (is_sampled)
        sink->detail(sink, TW_STR("Measure"), measure_name(derived));
    send_figure(derived, is_sampled ? "Number of samples" : "Number of calls", now->calls,
                before->calls, false, sink);
    send_figure(derived, is_sampled ? "Total" : "Total duration", now->total_ns, before->total_ns,
                true, sink);
    send_figure(derived, is_sampled ? "Self" : "Total self time", now->self_ns, before->self_ns,
                true, sink);
    if (now->unfinished_calls || before->unfinished_calls)
        send_figure(derived, "Unfinished time", now->unfinished_ns, before->unfinished_ns, true,
                    sink);
}

static bool send_tooltip(const struct tw_view *view, struct tw_element element,
                         struct tw_sink *sink, struct tw_error *err)
{
    struct derived derived;
    bool ok = begin(&derived, view, err);
    const struct panel *panel = ok ? panel_of(&derived, element.entry) : NULL;

    if (!panel || element.type != TW_ELEMENT_STATE)
        return finish(&derived, ok);
    ok = lay_out(&derived, panel, err);
    const struct tw_flame_box *box =
        ok ? tw_flame_box_at(&derived.layout, element.entry - panel->id - 1, element.ts_ns) : NULL;

    if (box)
        describe(&derived, derived.order.items[panel->first + box->node],
                 derived.layout.nodes.items[box->node].weight_ns, sink);
    return finish(&derived, ok);
}

static void send_change_styles(struct tw_sink *sink)
{
    for (size_t i = 0; i < TW_ARRAY_LEN(change_styles); i++)
        sink->style(sink, &change_styles[i]);
}

#define DERIVED_FLAME_GRAPH                                                                        \
    .type = TW_OUTPUT_GANTT_CHART, .columns = tw_flame_graph_columns, .applies = applies,          \
    .tree = send_tree, .rows = send_rows, .tooltip = send_tooltip

#define SHARED_SCHEMA                                                                              \
    "\"inverted\":{\"type\":\"boolean\","                                                          \
    "\"description\":\"Start from the functions that time was spent in\"},"                        \
    "\"merge_numbered\":{\"type\":\"boolean\","                                                    \
    "\"description\":\"Names that differ only in a number are one\"},"                             \
    "\"measure\":{\"type\":\"string\",\"description\":\"What to weigh: calls, or a sampled "       \
    "event such as cycles\"},"                                                                     \
    "\"split_by\":{\"type\":\"string\",\"description\":\"A field whose value joins the "           \
    "names of calls: FIELD or NAME=FIELD\"},"                                                      \
    "\"group_by\":{\"description\":\"What gets a graph of its own; by default each thread\","      \
    "\"enum\":[\"thread\",\"process\",\"all\"]}"

static const struct tw_output_class differential_output = {
    .id = "tracewell.flamegraph.differential",
    .name = "Differential Flame Graph",
    .description = "This run and a baseline, with each call path coloured by how its time changed",
    .styles = send_change_styles,
    DERIVED_FLAME_GRAPH,
};

static const struct tw_config_type differential_type = {
    .id = "tracewell.flamegraph.differential",
    .name = "Differential Flame Graph",
    .description = "Compares the call graph with that of another experiment",
    .schema = "{\"type\":\"object\",\"required\":[\"baseline\"],\"additionalProperties\":false,"
              "\"properties\":{\"baseline\":{\"type\":\"string\",\"description\":\"The name or "
              "UUID of the experiment to compare with\"}," SHARED_SCHEMA "}}",
    .outputs = (const struct tw_output_class *const[]){ &differential_output, NULL },
};

static const struct tw_output_class inverted_output = {
    .id = INVERTED,
    .name = "Inverted Flame Graph",
    .description = "The functions that time was spent in, and under each its callers",
    .styles = tw_flame_send_styles,
    DERIVED_FLAME_GRAPH,
};

static const struct tw_config_type inverted_type = {
    .id = INVERTED,
    .name = "Inverted Flame Graph",
    .description = "Starts from the functions that time was spent in, and shows their callers",
    .schema =
        "{\"type\":\"object\",\"additionalProperties\":false,\"properties\":{" SHARED_SCHEMA "}}",
    .outputs = (const struct tw_output_class *const[]){ &inverted_output, NULL },
};

const struct tw_output_class tw_flame_graphs_output = {
    .id = "tracewell.flame_graphs",
    .name = "More Flame Graphs",
    .description =
        "Compare with another run, invert the graph, merge threads or weigh another measure",
    .type = TW_OUTPUT_NONE,
    .config_types =
        (const struct tw_config_type *const[]){ &differential_type, &inverted_type, NULL },
    .applies = applies,
};
