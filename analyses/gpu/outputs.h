/* The views of GPUs: a time graph of what each was doing, and a data tree that adds it up. */
#pragma once

#include "analyses/engine/output.h"

extern const struct tw_output_class tw_gpu_activity_output, tw_gpu_time_output;
