#include "analyses/cpu_usage/analysis.h"

const struct tw_analysis_class tw_cpu_usage_analysis = { .id = "cpu_usage" };
