/* A thread's critical path as a time graph, which users derive from Thread Status. */
#pragma once

#include "analyses/engine/config.h"

extern const struct tw_config_type tw_critical_path_type;
