/* The idle state that each CPU was in. The result is a struct tw_state, with an attribute for each
 * CPU that has the fact "cpu". Its value is the state's number, or null. */
#pragma once

#include "analyses/engine/analysis.h"

extern const struct tw_analysis_class tw_cpu_idle_analysis;
extern const struct tw_output_class tw_cpu_idle_output;
