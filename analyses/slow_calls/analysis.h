/* The finding `slow_call`: a call that took far longer than the others of its name. It has no file:
 * it reads the call graph's summaries, and of the calls only the long ones. */
#pragma once

#include "analyses/engine/analysis.h"

extern const struct tw_analysis_class tw_slow_calls_analysis;
