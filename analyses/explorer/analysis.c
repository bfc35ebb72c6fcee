#include "analyses/explorer/analysis.h"

#include "analyses/common/views/rows.h"
#include "analyses/common/views/state_graph.h"
#include "analyses/engine/engine.h"
#include "analyses/explorer/states.h"

/* Entry ids follow this order, so add at the end. */
static const struct {
    const struct tw_analysis_class *analysis;
    const struct tw_state *(*state_of)(const void *result);
} sources[] = {
    { &tw_kernel_analysis, tw_kernel_state_of },
    { &tw_callstack_analysis, tw_stacks_state_of },
};

enum { SOURCE_COUNT = TW_ARRAY_LEN(sources) };

static bool find_graphs(struct tw_index *index, struct tw_state_graph graphs[SOURCE_COUNT],
                        struct tw_error *err)
{
    uint32_t id_base = TW_ROOT_ENTRY + 1;

    for (size_t i = 0; i < SOURCE_COUNT; i++) {
        const void *result = tw_index_result(index, sources[i].analysis, err);

        if (!result)
            return false;
        graphs[i] = (struct tw_state_graph){ sources[i].state_of(result), id_base };
        id_base += (uint32_t)tw_state_attr_count(graphs[i].state);
    }
    return true;
}

static bool send_tree(const struct tw_view *view, struct tw_sink *sink, struct tw_error *err)
{
    struct tw_state_graph graphs[SOURCE_COUNT];
    struct tw_entry root = tw_root_entry(view);
    bool ok = find_graphs(view->index, graphs, err);

    sink->entry(sink, &root);
    for (size_t i = 0; ok && i < SOURCE_COUNT; i++) {
        if (!tw_state_first_child(graphs[i].state, TW_ROOT_ATTR))
            continue;
        sink->entry(sink, &(struct tw_entry){ .id = (int32_t)graphs[i].id_base,
                                              .parent = TW_ROOT_ENTRY,
                                              .span = tw_state_span(graphs[i].state),
                                              .labels = { tw_str_of(sources[i].analysis->id) } });
        ok = tw_state_graph_tree(graphs[i], view, sink, err);
    }
    return ok;
}

static bool send_rows(const struct tw_view *view, const uint32_t *entries, size_t count,
                      struct tw_window window, struct tw_sink *sink, struct tw_error *err)
{
    struct tw_state_graph graphs[SOURCE_COUNT];
    bool ok = find_graphs(view->index, graphs, err);

    for (size_t i = 0; ok && i < SOURCE_COUNT; i++)
        ok = tw_state_graph_rows(graphs[i], view, entries, count, window, sink, err);
    return ok;
}

static bool send_tooltip(const struct tw_view *view, struct tw_element element,
                         struct tw_sink *sink, struct tw_error *err)
{
    struct tw_state_graph graphs[SOURCE_COUNT];
    bool ok = find_graphs(view->index, graphs, err);

    for (size_t i = 0; ok && i < SOURCE_COUNT; i++)
        ok = tw_state_graph_tooltip(graphs[i], element, sink, err);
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
};
