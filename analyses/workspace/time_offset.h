/* The configuration that moves a trace along its experiment's time axis. */
#pragma once

#include "analyses/workspace/experiment.h"

extern const struct tw_output_class tw_time_offsets_output;

/* The sum of the offsets that the experiment's configurations give to one of its traces. */
int64_t tw_time_offset_of(const struct tw_experiment *experiment, const struct tw_trace *trace);
