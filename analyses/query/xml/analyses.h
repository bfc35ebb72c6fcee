/* The configurations that stand for the analyses of loaded XML files in an experiment. Each is
 * named by its analysis's id, and described by its label. Its parameter "job" is that of
 * TW_XML_ANALYSE, and it builds a struct tw_script_result. */
#pragma once

#include "analyses/workspace/experiment.h"

/* The type for a <stateProvider>, a <pattern> or a <callstack>. */
const struct tw_config_type *tw_xml_analysis_type(const json_t *element);

/* The one with this id that covers a trace, or NULL. */
const struct tw_config *tw_xml_analysis_for(const struct tw_trace *trace, const char *id);
