#include "analyses/common/views/state_graph.h"

#include "analyses/common/views/rows.h"
#include "base/hash.h"
#include "storage/state/state_walk.h"

enum { MAX_PATH_LEVELS = 64 };

static const struct tw_style value_style = { "value", NULL, 0x8fa8c8, 1, NULL };

/* TW_ROOT_ATTR if the entry is not one of the graph's attributes. */
static tw_attr attr_of(struct tw_state_graph graph, uint32_t entry)
{
    tw_attr attr = entry - graph.id_base;

    return attr < tw_state_attr_count(graph.state) ? attr : TW_ROOT_ATTR;
}

void tw_state_graph_styles(struct tw_sink *sink)
{
    sink->style(sink, &value_style);
}

bool tw_state_graph_tree(struct tw_state_graph graph, const struct tw_view *view,
                         struct tw_sink *sink, struct tw_error *err)
{
    const struct tw_state *state = graph.state;

    if (graph.id_base + tw_state_attr_count(state) > view->id_limit)
        return tw_fail(err, TW_ERR_LIMIT, "'%s' has too many attributes to list them",
                       view->trace_name);
    for (tw_attr attr = TW_ROOT_ATTR; (attr = tw_state_walk(state, attr));)
        sink->entry(sink, &(struct tw_entry){
                              .id = (int32_t)(graph.id_base + attr),
                              .parent = (int32_t)(graph.id_base + tw_state_parent(state, attr)),
                              .span = tw_state_span(state),
                              .has_data = true,
                              .labels = { tw_state_name(state, attr) } });
    return true;
}

void tw_state_graph_paint(const void *state, const struct tw_interval *interval,
                          struct tw_look *look, struct tw_buffer *label)
{
    tw_state_format(state, interval->value, label);
    look->style = value_style.key;
    look->label = tw_buffer_str(label);
    look->has_color = true;
    look->color = tw_palette_color(tw_hash(look->label, TW_HASH_STABLE));
}

bool tw_state_graph_rows(struct tw_state_graph graph, const struct tw_view *view,
                         const uint32_t *entries, size_t count, struct tw_window window,
                         struct tw_sink *sink, struct tw_error *err)
{
    for (size_t i = 0; i < count; i++) {
        struct tw_row_source source = { graph.state, attr_of(graph, entries[i]),
                                        tw_state_graph_paint, graph.state };

        if (source.attr && !tw_send_row(view, entries[i], source, window, sink, err))
            return false;
    }
    return true;
}

static void add_path(const struct tw_state *state, tw_attr attr, unsigned levels,
                     struct tw_buffer *path)
{
    tw_attr parent = tw_state_parent(state, attr);

    if (parent && levels > 1)
        add_path(state, parent, levels - 1, path);
    else if (parent)
        tw_buffer_add_str(path, TW_STR("..."));
    if (parent)
        tw_buffer_add_byte(path, '/');
    tw_buffer_add_str(path, tw_state_name(state, attr));
}

bool tw_state_graph_tooltip(struct tw_state_graph graph, struct tw_element element,
                            struct tw_sink *sink, struct tw_error *err)
{
    static const char *const types[] = { [TW_VALUE_NULL] = "null",
                                         [TW_VALUE_INTEGER] = "integer",
                                         [TW_VALUE_REAL] = "real",
                                         [TW_VALUE_STRING] = "string" };
    tw_attr attr = attr_of(graph, element.entry);
    struct tw_interval interval;
    struct tw_buffer text = { 0 };

    if (!attr || element.type != TW_ELEMENT_STATE)
        return true;
    if (!tw_state_at(graph.state, attr, element.ts_ns, &interval, err))
        return false;
    add_path(graph.state, attr, MAX_PATH_LEVELS, &text);
    sink->detail(sink, TW_STR("Attribute"), tw_buffer_str(&text));
    tw_sink_detail(sink, "Type", types[interval.value.type]);
    text.size = 0;
    tw_state_format(graph.state, interval.value, &text);
    if (interval.value.type)
        sink->detail(sink, TW_STR("Value"), tw_buffer_str(&text));
    bool ok = tw_buffer_check(&text, err);

    tw_buffer_free(&text);
    return ok;
}
