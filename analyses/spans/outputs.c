/* The views that spans share with calls: the flame chart, the flame graph, and those of durations.
 */
#include "analyses/common/segments/outputs.h"

#include <stdio.h>

#include "analyses/callgraph/flame_graph.h"
#include "analyses/callstack/flame_chart.h"
#include "analyses/spans/analysis.h"
#include "analyses/spans/tooltip.h"

#define ID ":tracewell.spans"
#define NAME "Spans - "

enum { COLUMN_SERVICE, COLUMN_OPERATION, COLUMN_TRACE_ID, COLUMN_SPAN_ID };
enum {
    KEPT_PAGES = 8
}; /* Lines go by their spans' starts, and so move among neighbouring pages. */

static const struct tw_span_result *result_of(const struct tw_view *view)
{
    return view->result;
}

/* The flame chart and the flame graph. The `context` is the output of calls that answers. */

static struct tw_view lend(const struct tw_view *view)
{
    struct tw_view lent = *view;

    lent.output = view->output->context;
    if (lent.output == &tw_flame_graph_output)
        lent.result = result_of(view)->calls;
    return lent;
}

static bool send_tree(const struct tw_view *view, struct tw_sink *sink, struct tw_error *err)
{
    struct tw_view lent = lend(view);

    return lent.output->tree(&lent, sink, err);
}

static bool send_rows(const struct tw_view *view, const uint32_t *entries, size_t count,
                      struct tw_window window, struct tw_sink *sink, struct tw_error *err)
{
    struct tw_view lent = lend(view);

    return lent.output->rows(&lent, entries, count, window, sink, err);
}

static bool describe_box(const struct tw_view *view, struct tw_element element,
                         struct tw_sink *sink, struct tw_error *err)
{
    struct tw_view lent = lend(view);

    return lent.output->tooltip(&lent, element, sink, err);
}

static bool describe_frame(const struct tw_view *view, struct tw_element element,
                           struct tw_sink *sink, struct tw_error *err)
{
    const struct tw_span_result *result = view->result;
    struct tw_interval frame;

    if (element.type != TW_ELEMENT_STATE || !tw_stacks_is_frame(&result->stacks, element.entry))
        return true;
    return tw_state_at(result->state, element.entry, element.ts_ns, &frame, err) &&
           (!frame.value.type ||
            tw_span_tooltip(view, frame.detail.first, element.events, sink, err));
}

static bool has_stacks(const void *result)
{
    return ((const struct tw_span_result *)result)->stacks.stacks.count;
}

static bool has_graph(const void *result)
{
    return has_stacks(result) && ((const struct tw_span_result *)result)->calls;
}

const struct tw_output_class tw_span_flame_chart_output = {
    .id = TW_TRACE_COMPASS "analysis.profiling.core.flamechart" ID,
    .name = NAME "Flame Chart",
    .description = "Each request over time, with the spans that it waited for below it",
    .type = TW_OUTPUT_TIME_GRAPH,
    .analysis = &tw_spans_analysis,
    .context = &tw_flame_chart_output,
    .applies = has_stacks,
    .styles = tw_flame_send_styles,
    .tree = send_tree,
    .rows = send_rows,
    .tooltip = describe_frame,
};

const struct tw_output_class tw_span_flame_graph_output = {
    .id = TW_TRACE_COMPASS "analysis.profiling.core.flamegraph" ID,
    .name = NAME "Flame Graph",
    .description = "Where the requests' time went: their spans, merged by their path",
    .type = TW_OUTPUT_GANTT_CHART,
    .analysis = &tw_spans_analysis,
    .columns = tw_flame_graph_columns,
    .context = &tw_flame_graph_output,
    .applies = has_graph,
    .styles = tw_flame_send_styles,
    .tree = send_tree,
    .rows = send_rows,
    .tooltip = describe_box,
};

/* Durations. */

static const struct tw_column columns[] = {
    TW_SEGMENT_COLUMNS,
    { "Service", TW_DATA_STRING, NULL },
    { "Operation", TW_DATA_STRING, NULL },
    { "Trace ID", TW_DATA_STRING, "The request that it belongs to" },
    { "Span ID", TW_DATA_STRING, NULL },
    { NULL },
};

static const struct tw_segment_index *durations_of(const void *result)
{
    return &((const struct tw_span_result *)result)->durations;
}

static const void *open_pages(const struct tw_view *view, struct tw_error *err)
{
    (void)view;
    return tw_alloc(KEPT_PAGES, sizeof(struct tw_span_page), err);
}

static void close_pages(const void *opened)
{
    struct tw_span_page *pages = (struct tw_span_page *)opened;

    for (size_t i = 0; pages && i < KEPT_PAGES; i++)
        tw_span_page_free(&pages[i]);
    free(pages);
}

static void add_name(const struct tw_segment_source *source, uint32_t key, struct tw_buffer *text)
{
    tw_operation_label(&result_of(source->view)->spans, key, text);
}

static void add_cell(const struct tw_segment_source *source, const struct tw_segment *segment,
                     size_t column, struct tw_buffer *text)
{
    const struct tw_span_store *store = &result_of(source->view)->spans;
    struct tw_span_page *pages = (struct tw_span_page *)source->opened;
    struct tw_error err;

    if (column == COLUMN_SERVICE || column == COLUMN_OPERATION) {
        tw_buffer_add_str(text, (column == COLUMN_SERVICE ? tw_service_name : tw_operation_name)(
                                    store, segment->key));
        return;
    }
    const struct tw_request *request = tw_request_of_span(
        &pages[tw_span_page_of(store, segment->owner) % KEPT_PAGES], store, segment->owner, &err);

    if (!request)
        text->failed = true;
    else if (column == COLUMN_TRACE_ID)
        tw_buffer_add_str(text, request->trace_id);
    else
        tw_buffer_add_str(
            text,
            tw_str_of(tw_span_id_of(&request->spans[segment->owner - request->first_number]).text));
}

static bool locate(const struct tw_segment_source *source, const struct tw_segment *segment,
                   struct tw_segment_place *place, struct tw_error *err)
{
    const struct tw_request *request =
        tw_request_of_span((struct tw_span_page *)source->opened, &result_of(source->view)->spans,
                           segment->owner, err);

    if (!request)
        return false;
    snprintf(place->trace_id, sizeof place->trace_id, "%.*s", TW_STR_ARG(request->trace_id));
    snprintf(place->span_id, sizeof place->span_id, "%s",
             tw_span_id_of(&request->spans[segment->owner - request->first_number]).text);
    return true;
}

static const struct tw_segment_class segments = {
    .segment_index = durations_of,
    .open = open_pages,
    .close = close_pages,
    .name = add_name,
    .cell = add_cell,
    .locate = locate,
};

#define OF_SPANS .analysis = &tw_spans_analysis, .applies = tw_has_spans, .context = &segments

const struct tw_output_class tw_span_statistics_output = { TW_SEGMENT_STATISTICS(ID, NAME),
                                                           OF_SPANS };
const struct tw_output_class tw_span_table_output = { TW_SEGMENT_TABLE(ID, NAME), OF_SPANS,
                                                      .columns = columns };
const struct tw_output_class tw_span_scatter_output = { TW_SEGMENT_SCATTER(ID, NAME), OF_SPANS };
const struct tw_output_class tw_span_density_output = { TW_SEGMENT_DENSITY(ID, NAME), OF_SPANS };
