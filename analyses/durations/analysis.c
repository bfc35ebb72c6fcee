#include "analyses/durations/analysis.h"

const struct tw_analysis_class tw_durations_analysis = { .id = "durations" };
