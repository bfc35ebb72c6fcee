/* The outputs of XML and InAndOut analyses: those of scripts, under Trace Compass's ids. */
#pragma once

#include "analyses/query/scripts/outputs.h"
#include "analyses/workspace/outputs.h"

/* For the members `outputs` and `shows` of a type. */
extern const struct tw_output_class *const tw_xml_provider_outputs[];
extern const struct tw_output_class *const tw_xml_pattern_outputs[];
extern const struct tw_output_class *const tw_xml_callstack_outputs[];
extern const struct tw_output_class *const tw_in_and_out_outputs[]; /* The first is a folder. */
bool tw_xml_shows(const void *built, const struct tw_output_class *child);

/* Gives an output the id "CLASS:ANALYSIS ID" and the name "ANALYSIS NAME - VIEW". */
void tw_xml_identify(struct tw_output *output, const char *analysis_id, const char *analysis_name);
