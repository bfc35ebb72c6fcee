/* What a script on the client's side reads. Each is about one trace, in that trace's own time. */
#pragma once

#include "analyses/workspace/experiment.h"

extern const struct tw_query_class tw_events_query; /* A page of filtered events. */
extern const struct tw_query_class tw_state_query;  /* A built-in analysis at a time. */

/* The ready trace that the parameter "trace" names, which an experiment of one does not need. */
const struct tw_trace *tw_param_trace(const json_t *params, struct tw_experiment *experiment,
                                      struct tw_error *err);
