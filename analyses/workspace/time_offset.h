/* The configurations that move traces along their experiment's time axis. */
#pragma once

#include "analyses/workspace/experiment.h"

extern const struct tw_output_class tw_time_offsets_output;

/* The sum of the offsets that the experiment's configurations give to one of its traces. */
int64_t tw_time_offset_of(const struct tw_experiment *experiment, const struct tw_trace *trace);

/* Reads "auto", "starts" or "off". For any other word, or NULL, it is false and sets nothing. */
bool tw_alignment_mode_parse(const char *word, enum tw_alignment_mode *mode);

/* The mode of an experiment that has no configuration for it. */
enum tw_alignment_mode tw_default_alignment_mode(const struct tw_experiment *experiment,
                                                 const struct tw_engine *engine);

/* That of its newest configuration for it, or else the one that it has. */
enum tw_alignment_mode tw_alignment_mode_of(const struct tw_experiment *experiment);
