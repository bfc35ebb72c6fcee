#include "analyses/explorer/analysis.h"

#include "analyses/common/views/rows.h"
#include "analyses/common/views/state_graph.h"
#include "analyses/engine/engine.h"
#include "analyses/explorer/tables.h"

/* One for each analysis that has a state system. */
struct graphs {
    struct tw_state_graph items[TW_MAX_ANALYSES];
    size_t count;
};

static bool find_graphs(struct tw_index *index, struct graphs *graphs, struct tw_error *err)
{
    const struct tw_analysis_class *analysis;
    uint32_t id_base = TW_ROOT_ENTRY + 1;

    for (graphs->count = 0; (analysis = tw_analysis_with_state(graphs->count)); graphs->count++) {
        const void *result = tw_index_result(index, analysis, err);

        if (!result)
            return false;
        graphs->items[graphs->count] = (struct tw_state_graph){ analysis->state(result), id_base };
        id_base += (uint32_t)tw_state_attr_count(analysis->state(result));
    }
    return true;
}

static bool send_tree(const struct tw_view *view, struct tw_sink *sink, struct tw_error *err)
{
    struct tw_entry root = tw_root_entry(view);
    struct graphs graphs;
    bool ok = find_graphs(view->index, &graphs, err);

    sink->entry(sink, &root);
    for (size_t i = 0; ok && i < graphs.count; i++) {
        struct tw_state_graph graph = graphs.items[i];

        if (!tw_state_first_child(graph.state, TW_ROOT_ATTR))
            continue;
        sink->entry(sink,
                    &(struct tw_entry){ .id = (int32_t)graph.id_base,
                                        .parent = TW_ROOT_ENTRY,
                                        .span = tw_state_span(graph.state),
                                        .labels = { tw_str_of(tw_analysis_with_state(i)->id) } });
        ok = tw_state_graph_tree(graph, view, sink, err);
    }
    return ok;
}

static bool send_rows(const struct tw_view *view, const uint32_t *entries, size_t count,
                      struct tw_window window, struct tw_sink *sink, struct tw_error *err)
{
    struct graphs graphs;
    bool ok = find_graphs(view->index, &graphs, err);

    for (size_t i = 0; ok && i < graphs.count; i++)
        ok = tw_state_graph_rows(graphs.items[i], view, entries, count, window, sink, err);
    return ok;
}

static bool send_tooltip(const struct tw_view *view, struct tw_element element,
                         struct tw_sink *sink, struct tw_error *err)
{
    struct graphs graphs;
    bool ok = find_graphs(view->index, &graphs, err);

    for (size_t i = 0; ok && i < graphs.count; i++)
        ok = tw_state_graph_tooltip(graphs.items[i], element, sink, err);
    return ok;
}

static const struct tw_output_class explorer_output = {
    .id = TW_TRACE_COMPASS "internal.tmf.core.statesystem.provider.StateSystemDataProvider",
    .name = "State System Explorer",
    .description = "Every attribute that the analyses keep, and its values over time",
    .type = TW_OUTPUT_TIME_GRAPH,
    .analysis = &tw_explorer_analysis,
    .auto_expand_level = 2,
    .styles = tw_state_graph_styles,
    .tree = send_tree,
    .rows = send_rows,
    .tooltip = send_tooltip,
};

const struct tw_analysis_class tw_explorer_analysis = {
    .id = "explorer",
    .outputs = (const struct tw_output_class *const[]){ &explorer_output, NULL },
    .tables = (const struct tw_sql_table *const[]){ &tw_sql_intervals_table, NULL },
};
