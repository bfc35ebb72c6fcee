#include "analyses/query/scripts/outputs.h"

#include "analyses/callgraph/flame_graph.h"
#include "analyses/callstack/flame_chart.h"
#include "analyses/common/views/rows.h"
#include "analyses/common/views/state_chart.h"
#include "analyses/common/views/state_graph.h"
#include "analyses/durations/analysis.h"
#include "analyses/query/scripts/analysis.h"
#include "analyses/workspace/outputs.h"

static const struct tw_style arrow_style = { "arrow", "Arrows", 0x303030, 0.1, NULL };

static const struct tw_script_result *result_of(const struct tw_view *view)
{
    return view->built;
}

/* Passes rows on, in the colours that the script chose. */
struct tint {
    struct tw_sink sink;
    struct tw_sink *to;
    const struct tw_script_result *result;
};

static void pass_row(struct tw_sink *sink, uint32_t entry)
{
    struct tint *tint = (struct tint *)sink;

    tint->to->row(tint->to, entry);
    sink->skip_until_ns = tint->to->skip_until_ns;
}

static void pass_state(struct tw_sink *sink, int64_t start_ns, int64_t end_ns,
                       const struct tw_look *look)
{
    struct tint *tint = (struct tint *)sink;
    struct tw_look tinted = *look;

    if (look->label.data)
        tinted.has_color |= tw_script_result_color(tint->result, look->label, &tinted.color);
    tint->to->state(tint->to, start_ns, end_ns, &tinted);
    sink->skip_until_ns = tint->to->skip_until_ns;
}

static struct tint tint_of(const struct tw_view *view, struct tw_sink *sink)
{
    return (struct tint){
        { .row = pass_row, .state = pass_state, .skip_until_ns = sink->skip_until_ns },
        sink,
        result_of(view)
    };
}

/* The time graph. */

static struct tw_state_graph graph_of(const struct tw_view *view)
{
    return (struct tw_state_graph){ result_of(view)->state, TW_ROOT_ENTRY };
}

static void send_graph_styles(struct tw_sink *sink)
{
    tw_state_graph_styles(sink);
    sink->style(sink, &arrow_style);
}

static bool send_graph_tree(const struct tw_view *view, struct tw_sink *sink, struct tw_error *err)
{
    struct tw_entry root = tw_root_entry(view);

    sink->entry(sink, &root);
    return tw_state_graph_tree(graph_of(view), view, sink, err);
}

static bool send_graph_rows(const struct tw_view *view, const uint32_t *entries, size_t count,
                            struct tw_window window, struct tw_sink *sink, struct tw_error *err)
{
    struct tint tint = tint_of(view, sink);

    return tw_state_graph_rows(graph_of(view), view, entries, count, window, &tint.sink, err);
}

static bool send_graph_arrows(const struct tw_view *view, struct tw_window window,
                              struct tw_sink *sink, struct tw_error *err)
{
    return tw_send_arrows(&result_of(view)->arrows, arrow_style.key, window, sink, err);
}

static bool send_graph_tooltip(const struct tw_view *view, struct tw_element element,
                               struct tw_sink *sink, struct tw_error *err)
{
    return tw_state_graph_tooltip(graph_of(view), element, sink, err);
}

const struct tw_output_class tw_script_states_output = {
    .id = "tracewell.scripts.states",
    .name = "States",
    .description = "The attributes that a script made, and their values over time",
    .type = TW_OUTPUT_TIME_GRAPH,
    .styles = send_graph_styles,
    .tree = send_graph_tree,
    .rows = send_graph_rows,
    .arrows = send_graph_arrows,
    .tooltip = send_graph_tooltip,
};

/* The chart. */

static bool send_chart_tree(const struct tw_view *view, struct tw_sink *sink, struct tw_error *err)
{
    struct tw_entry root = tw_root_entry(view);

    sink->entry(sink, &root);
    return tw_state_chart_tree(&(struct tw_state_chart){ result_of(view)->peaks }, view, sink, err);
}

static bool send_chart_series(const struct tw_view *view, const uint32_t *entries, size_t count,
                              const struct tw_sampling *sampling, struct tw_sink *sink,
                              struct tw_error *err)
{
    return tw_state_chart_series(&(struct tw_state_chart){ result_of(view)->peaks }, view, entries,
                                 count, sampling, sink, err);
}

static const struct tw_output_class chart_output = {
    .id = "tracewell.scripts.chart",
    .name = "Chart",
    .description = "The values of the script's numeric attributes",
    .type = TW_OUTPUT_TIME_XY,
    .tree = send_chart_tree,
    .series = send_chart_series,
    .y_axis = { "Value", NULL, TW_DATA_NUMBER },
};

/* The views of stacks are those of a trace's own calls: the `context` is the one that answers. */

static struct tw_view lend(const struct tw_view *view)
{
    struct tw_view lent = *view;

    lent.output = view->output->context;
    if (lent.output == &tw_flame_chart_output)
        lent.result = &result_of(view)->stacks;
    else
        lent.result = result_of(view)->calls;
    return lent;
}

static bool send_lent_tree(const struct tw_view *view, struct tw_sink *sink, struct tw_error *err)
{
    struct tw_view lent = lend(view);

    return lent.output->tree(&lent, sink, err);
}

static bool send_lent_rows(const struct tw_view *view, const uint32_t *entries, size_t count,
                           struct tw_window window, struct tw_sink *sink, struct tw_error *err)
{
    struct tw_view lent = lend(view);
    struct tint tint = tint_of(view, sink);

    return lent.output->rows(&lent, entries, count, window, &tint.sink, err);
}

static bool send_lent_tooltip(const struct tw_view *view, struct tw_element element,
                              struct tw_sink *sink, struct tw_error *err)
{
    struct tw_view lent = lend(view);

    return lent.output->tooltip(&lent, element, sink, err);
}

static void send_flame_chart_styles(struct tw_sink *sink)
{
    tw_flame_chart_output.styles(sink);
}

/* No event stands behind a scripted frame, so there are no arguments to show. */
static bool send_frame_tooltip(const struct tw_view *view, struct tw_element element,
                               struct tw_sink *sink, struct tw_error *err)
{
    return tw_stacks_is_frame(&result_of(view)->stacks, element.entry)
               ? send_graph_tooltip(view, element, sink, err)
               : send_lent_tooltip(view, element, sink, err);
}

const struct tw_output_class tw_script_flame_chart_output = {
    .id = "tracewell.scripts.stackChart",
    .name = "Flame Chart",
    .description = "The script's stacks over time",
    .type = TW_OUTPUT_TIME_GRAPH,
    .context = &tw_flame_chart_output,
    .styles = send_flame_chart_styles,
    .tree = send_lent_tree,
    .rows = send_lent_rows,
    .tooltip = send_frame_tooltip,
};

const struct tw_output_class tw_script_flame_graph_output = {
    .id = "tracewell.scripts.stackGraph",
    .name = "Flame Graph",
    .description = "The calls on the script's stacks, merged by their path",
    .type = TW_OUTPUT_GANTT_CHART,
    .context = &tw_flame_graph_output,
    .columns = tw_flame_graph_columns,
    .styles = tw_flame_send_styles,
    .tree = send_lent_tree,
    .rows = send_lent_rows,
    .tooltip = send_lent_tooltip,
};

static const struct tw_output_class statistics_output = {
    .id = "tracewell.scripts.statistics",
    .name = "Statistics",
    .description = "The shortest, longest and mean duration of each value on the script's stacks",
    .analysis = &tw_callgraph_analysis,
    .context = &tw_call_segments,
    TW_SEGMENT_STATISTICS_MEMBERS,
};

/* The views of segments. */

#define OF_SEGMENTS .analysis = &tw_scripts_analysis, .context = &tw_script_segment_class

static const struct tw_output_class segment_statistics_output = {
    .id = "tracewell.scripts.segmentStatistics",
    .name = "Latency Statistics",
    .description = "The shortest, longest and mean duration of the script's segments, by name",
    TW_SEGMENT_STATISTICS_MEMBERS,
    OF_SEGMENTS,
};

static const struct tw_output_class segment_table_output = {
    .id = "tracewell.scripts.segmentTable",
    .name = "Latency Table",
    .description = "The script's segments, by start time",
    .type = TW_OUTPUT_TABLE,
    .columns = tw_script_segment_columns,
    .table = &tw_segment_table,
    OF_SEGMENTS,
};

static const struct tw_output_class segment_scatter_output = {
    .id = "tracewell.scripts.segmentScatter",
    .name = "Latency vs Time",
    .description = "The durations of the script's segments against their start time",
    .type = TW_OUTPUT_TIME_XY,
    .tree = tw_segment_chart_tree,
    .series = tw_segment_scatter,
    .y_axis = { "Duration", "ns", TW_DATA_DURATION },
    OF_SEGMENTS,
};

static const struct tw_output_class segment_density_output = {
    .id = "tracewell.scripts.segmentDensity",
    .name = "Latency Density",
    .description = "How many of the script's segments there are of each duration",
    TW_SEGMENT_DENSITY_MEMBERS,
    OF_SEGMENTS,
};

/* The messages: under the trace, the error or else a row for each line that was printed. */

enum { MAX_MESSAGES = 10000 };

static bool send_messages(const struct tw_view *view, struct tw_sink *sink, struct tw_error *err)
{
    const struct tw_script_result *result =
        tw_config_result(view->experiment, view->config, view->trace, err);
    struct tw_entry entry = tw_root_entry(view);
    struct tw_buffer text = { 0 };

    if (!result && err->code != TW_ERR_UNREADABLE)
        return false;
    if (!result)
        tw_buffer_printf(&text, "Failed: %s", err->message);
    bool ok = result ? tw_script_result_printed(result, &text, err) : tw_buffer_check(&text, err);
    struct tw_str rest = text.size ? tw_buffer_str(&text) : TW_STR("Finished, with no message");

    sink->entry(sink, &entry);
    while (ok && rest.size && entry.id <= MAX_MESSAGES) {
        struct tw_str line = tw_str_take_until(&rest, '\n');

        entry = (struct tw_entry){ entry.id + 1, TW_ROOT_ENTRY,
                                   .labels = { entry.id < MAX_MESSAGES ? line : TW_STR("...") } };
        sink->entry(sink, &entry);
    }
    tw_buffer_free(&text);
    return ok;
}

const struct tw_output_class tw_script_messages_output = {
    .id = "tracewell.scripts.messages",
    .name = "Messages",
    .description = "Why the analysis failed, or else what it printed",
    .type = TW_OUTPUT_DATA_TREE,
    .columns = (const struct tw_column[]){ { "Message", TW_DATA_STRING, NULL }, { NULL } },
    .tree = send_messages,
};

const struct tw_output_class *const tw_script_outputs[] = {
    &tw_script_states_output,
    &chart_output,
    &tw_script_flame_chart_output,
    &tw_script_flame_graph_output,
    &statistics_output,
    &segment_statistics_output,
    &segment_table_output,
    &segment_scatter_output,
    &segment_density_output,
    &tw_script_messages_output,
    NULL,
};

bool tw_script_shows(const void *built, const struct tw_output_class *child)
{
    const struct tw_script_result *result = built;

    if (child == &tw_script_messages_output)
        return result->has_printed;
    if (child->context == &tw_script_segment_class)
        return result->segments.list.count;
    return child == &chart_output ? result->peaks->attrs.count : result->stacks.stacks.count;
}

const void *tw_script_stand_in(const void *built, const struct tw_analysis_class *analysis)
{
    const struct tw_script_result *result = built;

    if (analysis == &tw_scripts_analysis)
        return &result->segments;
    return analysis == &tw_callgraph_analysis ? result->calls : NULL;
}
