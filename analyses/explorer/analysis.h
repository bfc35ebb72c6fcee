/* The State System Explorer: the attributes of every analysis that has a state system, as they are
 * stored. It has no file. */
#pragma once

#include "analyses/engine/analysis.h"

extern const struct tw_analysis_class tw_explorer_analysis;
