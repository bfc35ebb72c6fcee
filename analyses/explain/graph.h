/* A critical path as a time graph, which users derive from Thread Status or the Flame Chart. */
#pragma once

#include "analyses/engine/config.h"

extern const struct tw_config_type tw_critical_path_type;
