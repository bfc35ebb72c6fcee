/* Function durations: the statistics, table, scatter chart and density of calls, by their name.
 * It has no file: it reads the call graph's. */
#pragma once

#include "analyses/common/segments/outputs.h"
#include "analyses/engine/analysis.h"

extern const struct tw_analysis_class tw_durations_analysis;

/* These serve any output whose result is a struct tw_call_index. */
extern const struct tw_segment_class tw_call_segments;
extern const struct tw_column tw_call_columns[];

/* Whether a struct tw_stacks has any calls. */
bool tw_durations_apply(const void *source);
