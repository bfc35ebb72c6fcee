/* The GPU's part of the critical path. Its places are activities, by number. */
#pragma once

#include "analyses/common/causes/source.h"

extern const struct tw_cause_source tw_gpu_causes;
