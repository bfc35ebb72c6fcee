/* A critical path as a time graph. */
#pragma once

#include "analyses/engine/config.h"

extern const struct tw_output_class tw_critical_paths_output; /* Offers it. */
