#include "analyses/events/analysis.h"

const struct tw_analysis_class tw_events_analysis = { .id = "events" };
