/* Trace Compass's data-driven analyses: XML files, which are configurations of the whole server,
 * and InAndOut, which is one of an experiment. Both are front ends to the results of scripts. */
#pragma once

#include "analyses/engine/analysis.h"

extern const struct tw_analysis_class tw_xml_analysis;
