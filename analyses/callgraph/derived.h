/* Flame graphs that users configure: one coloured by what changed since a
 * baseline, and one that starts from the functions that time was spent in. */
#pragma once

#include "analyses/engine/output.h"

extern const struct tw_output_class tw_flame_graphs_output; /* Offers them. */
