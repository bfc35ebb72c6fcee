/* The views of a configuration whose `build` gives a struct tw_script_result. */
#pragma once

#include "analyses/engine/config.h"
#include "analyses/query/scripts/result.h"

/* For the members `outputs` and `shows` of its type. */
extern const struct tw_output_class *const tw_script_outputs[];
bool tw_script_shows(const void *built, const struct tw_output_class *child);

/* Gives the call index for the call graph, and the segments for the analysis of scripts. */
const void *tw_script_stand_in(const void *built, const struct tw_analysis_class *analysis);

/* For types that list other outputs. */
extern const struct tw_output_class tw_script_states_output, tw_script_flame_chart_output,
    tw_script_flame_graph_output, tw_script_messages_output;

/* The members that all such types share. */
#define TW_SCRIPT_TYPE_MEMBERS                                                                     \
    .destroy = tw_script_result_destroy, .stand_in = tw_script_stand_in,                           \
    .messages = &tw_script_messages_output
