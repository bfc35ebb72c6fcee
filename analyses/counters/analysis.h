/* Counters. The call-stack and kernel analyses hold their values; the first two analyses here add
 * the peaks of each, a struct tw_peaks, and the third, which has no file, charts both, and
 * the performance counters of analyses/perf_counters. */
#pragma once

#include "analyses/engine/analysis.h"

extern const struct tw_analysis_class tw_counter_peaks_analysis;
extern const struct tw_analysis_class tw_frequency_peaks_analysis;
extern const struct tw_analysis_class tw_counters_analysis;
