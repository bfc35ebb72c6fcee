#include "analyses/callgraph/measures.h"

#include <stdio.h>

#include "analyses/workspace/experiment.h"
#include "analyses/workspace/outputs.h"

static bool is_offered(const struct tw_graph *graph, struct tw_graph_measure measure)
{
    for (size_t i = 0; i < graph->measures.count; i++) {
        if (graph->measures.items[i].name == measure.name &&
            graph->measures.items[i].unit == measure.unit)
            return true;
    }
    return false;
}

bool tw_graph_offer_measures(struct tw_graph *graph, const struct tw_call_index *index,
                             struct tw_error *err)
{
    for (size_t i = 0; i < index->measures.count; i++) {
        const struct tw_call_measure *own = &index->measures.items[i];
        struct tw_graph_measure measure = { tw_names_intern(&graph->measure_names, own->name),
                                            own->unit, own->source > 0 };

        if (is_offered(graph, measure))
            continue;
        if (!tw_array_push(&graph->measures, measure))
            return tw_fail_memory(err);
        if (!measure.is_sampled) { /* Calls are the default, whichever trace has them. */
            memmove(graph->measures.items + 1, graph->measures.items,
                    (graph->measures.count - 1) * sizeof measure);
            graph->measures.items[0] = measure;
        }
    }
    return tw_names_check(&graph->measure_names, err);
}

static void add_measure(struct tw_buffer *text, bool is_first, struct tw_str name,
                        enum tw_unit unit)
{
    tw_buffer_printf(text, "%s'%.*s' (%s)", is_first ? "" : ", ", TW_STR_ARG(name),
                     tw_unit_name(unit));
}

bool tw_graph_choose_measure(struct tw_graph *graph, const char *name, struct tw_error *err)
{
    struct tw_graph_measure calls = { tw_names_intern(&graph->measure_names, TW_CALLS_MEASURE) };
    struct tw_buffer offered = { 0 };

    if (!graph->measures.count && !tw_array_push(&graph->measures, calls))
        return tw_fail_memory(err);
    for (size_t i = 0; i < graph->measures.count; i++) {
        graph->measure = graph->measures.items[i];
        struct tw_str own = tw_graph_measure_name(graph, graph->measure);

        if (!name || tw_str_equal(own, tw_str_of(name))) {
            tw_buffer_free(&offered);
            return tw_names_check(&graph->measure_names, err);
        }
        add_measure(&offered, i == 0, own, graph->measure.unit);
    }
    graph->lacks_measure = true;
    tw_error_set(err, TW_ERR_INVALID, "there is no measure '%.100s', only %.*s", name,
                 TW_STR_ARG(tw_buffer_str(&offered)));
    tw_buffer_free(&offered);
    return false;
}

bool tw_graph_choose_for_view(struct tw_graph *graph, const struct tw_view *view, const char *name,
                              struct tw_error *err)
{
    const struct tw_experiment *experiment = view->experiment;
    /* A script's stacks are not those of the traces. */
    bool is_shared = experiment && !view->built;

    for (size_t i = 0; is_shared && i < experiment->trace_count; i++) {
        struct tw_index *other = experiment->traces[i].index;

        if (!tw_output_applies(view->output, other))
            continue;
        const struct tw_call_index *index = tw_index_result(other, &tw_callgraph_analysis, err);

        if (!index || !tw_graph_offer_measures(graph, index, err))
            return false;
    }
    return tw_graph_offer_measures(graph, view->result, err) &&
           tw_graph_choose_measure(graph, name, err);
}

const struct tw_call_measure *tw_graph_measure_in(const struct tw_graph *graph,
                                                  const struct tw_call_index *index)
{
    const struct tw_call_measure *measure =
        tw_call_index_measure(index, tw_graph_measure_name(graph, graph->measure).data);

    return measure && measure->unit == graph->measure.unit ? measure : NULL;
}

void tw_format_measures(const struct tw_call_index *index, struct tw_buffer *text)
{
    for (size_t i = 0; i < index->measures.count; i++)
        add_measure(text, i == 0, index->measures.items[i].name, index->measures.items[i].unit);
}

struct tw_weight_text tw_weight_text(double weight, struct tw_str measure, enum tw_unit unit)
{
    struct tw_weight_text whole;
    struct tw_label number = tw_label_weight(weight, unit);

    if (unit != TW_UNIT_COUNT || measure.size + sizeof number.text >= sizeof whole.text)
        measure.size = 0;
    snprintf(whole.text, sizeof whole.text, "%s%s%.*s", number.text, measure.size ? " " : "",
             TW_STR_ARG(measure));
    return whole;
}
