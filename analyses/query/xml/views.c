#include "analyses/query/xml/views.h"

#include <stdio.h>

#include "analyses/common/views/chart.h"
#include "analyses/common/views/rows.h"
#include "analyses/common/views/state_graph.h"
#include "analyses/query/scripts/change.h"
#include "analyses/query/xml/element.h"
#include "analyses/query/xml/entries.h"
#include "analyses/query/xml/sources.h"
#include "analyses/workspace/outputs.h"

/* What both kinds of view share. */

static const json_t *element_of(const struct tw_config *config)
{
    return tw_param(config->parameters, "view");
}

static const char *source_of(const struct tw_config *config, size_t place)
{
    return json_string_value(json_array_get(tw_param(config->parameters, "analyses"), place));
}

static bool covers(const struct tw_config *config, const struct tw_trace *trace)
{
    for (size_t i = 0; source_of(config, i); i++) {
        if (tw_xml_source_exists(trace, source_of(config, i)))
            return true;
    }
    return false;
}

static bool prepare_entries(const struct tw_view *view, const json_t *holder, struct tw_error *err)
{
    const struct tw_state *state;
    const json_t *entry;

    for (size_t at = 0; (entry = tw_xml_next(holder, "entry", &at));) {
        if (!tw_xml_source_open(view, tw_xml_attribute(entry, "analysisId"), NULL, &state, err) ||
            !prepare_entries(view, entry, err))
            return false;
    }
    return true;
}

static bool prepare(const struct tw_view *view, struct tw_error *err)
{
    const struct tw_state *state;

    for (size_t i = 0; source_of(view->config, i); i++) {
        if (!tw_xml_source_open(view, source_of(view->config, i), NULL, &state, err))
            return false;
    }
    return prepare_entries(view, element_of(view->config), err);
}

static void destroy(void *rows)
{
    tw_xml_rows_free(rows);
    free(rows);
}

static void *build(const struct tw_view *view, struct tw_error *err)
{
    struct tw_xml_rows *rows = tw_alloc(1, sizeof *rows, err);

    if (!rows || tw_xml_rows_make(rows, view, element_of(view->config),
                                  tw_param(view->params, "analyses"), err))
        return rows;
    destroy(rows);
    return NULL;
}

static void identify(struct tw_output *output)
{
    snprintf(output->id, sizeof output->id, "%s", output->config->name);
    snprintf(output->name, sizeof output->name, "%s", output->config->description);
}

/* NULL unless the entry has something to show. */
static const struct tw_xml_row *row_of(const struct tw_view *view, uint32_t entry)
{
    const struct tw_xml_rows *made = view->built;

    return entry < made->rows.count && made->rows.items[entry].shown ? &made->rows.items[entry]
                                                                     : NULL;
}

/* In the order of a walk down the tree. */
static uint32_t row_after(const struct tw_xml_row *rows, uint32_t place)
{
    if (rows[place].first_child)
        return rows[place].first_child;
    while (place && !rows[place].next_sibling)
        place = rows[place].parent;
    return rows[place].next_sibling;
}

static bool send_tree(const struct tw_view *view, struct tw_sink *sink, struct tw_error *err)
{
    const struct tw_xml_rows *made = view->built;
    struct tw_entry root = tw_root_entry(view);

    sink->entry(sink, &root);
    for (uint32_t place = 0; (place = row_after(made->rows.items, place));) {
        const struct tw_xml_row *row = &made->rows.items[place];

        sink->entry(sink,
                    &(struct tw_entry){ .id = (int32_t)place,
                                        .parent = (int32_t)row->parent,
                                        .span = row->span,
                                        .has_data = row->shown,
                                        .labels = { tw_names_text(&made->names, row->name) } });
    }
    return tw_go_on(view->cancel, err);
}

/* The time graph. */

static void send_defined_styles(const struct tw_config *config, struct tw_sink *sink)
{
    const json_t *defined;

    for (size_t at = 0; (defined = tw_xml_next(element_of(config), "definedValue", &at));) {
        struct tw_style style = { tw_xml_attribute(defined, "name"), .height = 1 };
        struct tw_error absent;

        if (!tw_color_parse(tw_str_of(tw_xml_attribute(defined, "color")), &style.color, &absent))
            style.color = tw_palette_color(at);
        sink->style(sink, &style);
    }
}

struct defined_value {
    struct tw_str value;
    const char *name;
};

struct painting {
    const struct tw_state *state;
    TW_ARRAY(struct defined_value) defined;
};

static void paint(const void *context, const struct tw_interval *interval, struct tw_look *look,
                  struct tw_buffer *label)
{
    const struct painting *painting = context;

    tw_state_graph_paint(painting->state, interval, look, label);
    for (size_t i = 0; i < painting->defined.count; i++) {
        const struct defined_value *defined = &painting->defined.items[i];

        if (tw_str_equal(look->label, defined->value)) {
            *look = (struct tw_look){ defined->name, tw_str_of(defined->name) };
            return;
        }
    }
}

static bool send_rows(const struct tw_view *view, const uint32_t *entries, size_t count,
                      struct tw_window window, struct tw_sink *sink, struct tw_error *err)
{
    struct painting painting = { 0 };
    const json_t *each;
    bool ok = true;

    for (size_t at = 0; ok && (each = tw_xml_next(element_of(view->config), "definedValue", &at));)
        ok = tw_array_push(&painting.defined,
                           (struct defined_value){ tw_str_of(tw_xml_attribute(each, "value")),
                                                   tw_xml_attribute(each, "name") }) ||
             tw_fail_memory(err);
    for (size_t i = 0; ok && i < count; i++) {
        const struct tw_xml_row *row = row_of(view, entries[i]);

        if (!row)
            continue;
        painting.state = row->state;
        ok = tw_send_row(view, entries[i],
                         (struct tw_row_source){ row->state, row->shown, paint, &painting }, window,
                         sink, err);
    }
    free(painting.defined.items);
    return ok;
}

static bool send_tooltip(const struct tw_view *view, struct tw_element element,
                         struct tw_sink *sink, struct tw_error *err)
{
    const struct tw_xml_row *row = row_of(view, element.entry);

    if (!row)
        return true;
    element.entry = row->shown;
    return tw_state_graph_tooltip((struct tw_state_graph){ row->state }, element, sink, err);
}

static const struct tw_output_class time_graph_output = {
    .id = "tracewell.xml.timeGraph",
    .type = TW_OUTPUT_TIME_GRAPH,
    .styles = tw_state_graph_styles,
    .tree = send_tree,
    .rows = send_rows,
    .tooltip = send_tooltip,
};

/* The chart. As in Trace Compass, a point is the value at its instant, and 0 if that is no number.
 */

static double number_of(const struct tw_state *state, struct tw_value value)
{
    double number;

    if (value.type != TW_VALUE_STRING)
        return value.type == TW_VALUE_REAL ? value.real : (double)value.integer;
    return tw_str_to_real(tw_names_text(tw_state_names(state), value.string), &number) ? number : 0;
}

static bool sample(const struct tw_xml_row *row, const struct tw_sampling *sampling, double *y,
                   struct tw_error *err)
{
    struct tw_range span = tw_state_span(row->state);
    struct tw_value final = tw_state_fact(row->state, row->shown, "final");
    struct tw_interval held = { .end_ns = INT64_MIN };

    for (size_t i = 0; i < sampling->count; i++) {
        bool is_end = sampling->instants[i] == span.end_ns;
        int64_t ts_ns = sampling->instants[i] - is_end;

        if (ts_ns >= held.end_ns && !tw_state_at(row->state, row->shown, ts_ns, &held, err))
            return false;
        y[i] = number_of(row->state, is_end && final.type ? final : held.value);
    }
    return true;
}

/* The first point has none before it, and repeats the second. */
static void take_differences(double *y, size_t count)
{
    for (size_t i = count; --i;)
        y[i] -= y[i - 1];
    y[0] = count > 1 ? y[1] : 0;
}

static bool send_series(const struct tw_view *view, const uint32_t *entries, size_t count,
                        const struct tw_sampling *sampling, struct tw_sink *sink,
                        struct tw_error *err)
{
    const struct tw_xml_rows *made = view->built;
    struct tw_chart chart;
    bool ok = tw_chart_begin(&chart, sampling, err);

    for (size_t i = 0; ok && i < count; i++) {
        const struct tw_xml_row *row = row_of(view, entries[i]);

        if (!row)
            continue;
        ok = tw_go_on(view->cancel, err) && sample(row, sampling, chart.y, err);
        if (row->is_delta)
            take_differences(chart.y, chart.count);
        if (view->experiment->trace_count > 1)
            tw_buffer_printf(&chart.name, "%s/", view->trace_name);
        tw_buffer_add_str(&chart.name, tw_names_text(&made->names, row->name));
        ok = ok && tw_chart_send(&chart, entries[i], sink, err);
    }
    tw_chart_free(&chart);
    return ok;
}

static const struct tw_output_class chart_output = {
    .id = "tracewell.xml.xy",
    .type = TW_OUTPUT_TIME_XY,
    .tree = send_tree,
    .series = send_series,
    .y_axis = { "Value", NULL, TW_DATA_NUMBER },
};

#define VIEW_MEMBERS                                                                               \
    .id = "tracewell.xml.view", .build = build, .destroy = destroy, .prepare = prepare,            \
    .covers = covers, .identify = identify

static const struct tw_config_type time_graph_type = {
    VIEW_MEMBERS,
    .outputs = (const struct tw_output_class *const[]){ &time_graph_output, NULL },
    .styles = send_defined_styles,
};

static const struct tw_config_type chart_type = {
    VIEW_MEMBERS,
    .outputs = (const struct tw_output_class *const[]){ &chart_output, NULL },
};

const struct tw_config_type *tw_xml_view_type(const json_t *element)
{
    if (tw_xml_is(element, "timeGraphView"))
        return &time_graph_type;
    return tw_xml_is(element, "xyView") ? &chart_type : NULL;
}
