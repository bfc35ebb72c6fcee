#include "analyses/query/xml/outputs.h"

#include <stdio.h>

#include "analyses/callgraph/flame_graph.h"
#include "analyses/callstack/flame_chart.h"
#include "analyses/durations/analysis.h"
#include "analyses/query/scripts/analysis.h"

#define OF_SEGMENTS .analysis = &tw_scripts_analysis, .context = &tw_script_segment_class
#define OF_CALLS .analysis = &tw_callgraph_analysis, .context = &tw_call_segments

static const struct tw_output_class of_segments[] = {
    { TW_SEGMENT_STATISTICS("", ""), OF_SEGMENTS },
    { TW_SEGMENT_TABLE("", ""), OF_SEGMENTS, .columns = tw_script_segment_columns },
    { TW_SEGMENT_SCATTER("", ""), OF_SEGMENTS },
    { TW_SEGMENT_DENSITY("", ""), OF_SEGMENTS },
};

static const struct tw_output_class of_calls[] = {
    { TW_SEGMENT_STATISTICS("", ""), OF_CALLS },
    { TW_SEGMENT_TABLE("", ""), OF_CALLS, .columns = tw_call_columns },
    { TW_SEGMENT_SCATTER("", ""), OF_CALLS },
    { TW_SEGMENT_DENSITY("", ""), OF_CALLS },
};

static const struct tw_output_class folder = { .id = "", .name = "", .type = TW_OUTPUT_NONE };

#define ALL_FOUR(views) &(views)[0], &(views)[1], &(views)[2], &(views)[3]
#define FLAMES &tw_script_flame_chart_output, &tw_script_flame_graph_output

const struct tw_output_class *const tw_xml_provider_outputs[] = { &tw_script_states_output,
                                                                  &tw_script_messages_output,
                                                                  NULL };
const struct tw_output_class *const tw_xml_pattern_outputs[] = { &tw_script_states_output,
                                                                 ALL_FOUR(of_segments),
                                                                 &tw_script_messages_output, NULL };
const struct tw_output_class *const tw_xml_callstack_outputs[] = {
    &tw_script_states_output, FLAMES, ALL_FOUR(of_calls), &tw_script_messages_output, NULL
};
const struct tw_output_class *const tw_in_and_out_outputs[] = { &folder, FLAMES, ALL_FOUR(of_calls),
                                                                &tw_script_messages_output, NULL };

/* As in Trace Compass, a view is listed even if it is empty. */
bool tw_xml_shows(const void *built, const struct tw_output_class *child)
{
    return child != &tw_script_messages_output || tw_script_shows(built, child);
}

void tw_xml_identify(struct tw_output *output, const char *analysis_id, const char *analysis_name)
{
    const struct tw_output_class *class = output->class;
    const char *prefix = class == &tw_script_flame_chart_output   ? tw_flame_chart_output.id
                         : class == &tw_script_flame_graph_output ? tw_flame_graph_output.id
                                                                  : class->id;

    snprintf(output->id, sizeof output->id, "%s:%s", prefix, analysis_id);
    snprintf(output->name, sizeof output->name, "%.250s - %s", analysis_name, class->name);
}
