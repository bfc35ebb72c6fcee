/* The call-stack analysis of a trace's own events. It writes calls, async spans, counters, instants
 * and samples under Processes/PROCESS/THREAD, as stacks.h describes; its result starts with a
 * struct tw_stacks. */
#pragma once

#include "analyses/callstack/stacks.h"
#include "analyses/engine/analysis.h"

extern const struct tw_analysis_class tw_callstack_analysis;
