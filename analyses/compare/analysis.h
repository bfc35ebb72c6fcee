/* Comparing runs, each of which is an experiment: POST E/compare. It reads the call graphs. */
#pragma once

#include "analyses/engine/analysis.h"

extern const struct tw_analysis_class tw_compare_analysis;
