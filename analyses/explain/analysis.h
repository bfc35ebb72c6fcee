/* "Why was it slow?": the critical path and the findings. Nothing is stored for them. */
#pragma once

#include "analyses/engine/analysis.h"

/* The routes and views, and call stacks as a source of causes. */
extern const struct tw_analysis_class tw_explain_analysis;

/* The scheduler as a source of causes. */
extern const struct tw_analysis_class tw_wakeups_analysis;
