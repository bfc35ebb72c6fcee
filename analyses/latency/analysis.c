#include "analyses/latency/analysis.h"

const struct tw_analysis_class tw_latency_analysis = { .id = "latency" };
