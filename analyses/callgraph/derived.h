/* Flame graphs that users derive from the Flame Graph: one coloured by what changed since a
 * baseline, and one that starts from the functions that time was spent in. */
#pragma once

#include "analyses/engine/config.h"

extern const struct tw_config_type tw_differential_config;
extern const struct tw_config_type tw_inverted_config;
