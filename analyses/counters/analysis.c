#include "analyses/counters/analysis.h"

const struct tw_analysis_class tw_counters_analysis = { .id = "counters" };
