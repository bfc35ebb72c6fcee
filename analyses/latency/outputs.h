#pragma once

#include "analyses/engine/output.h"

extern const struct tw_output_class *const tw_latency_outputs[]; /* Ends with NULL. */
