/* Tells the warnings that mean that work is missing from a run from those that do not. */
#pragma once

#include "analyses/workspace/experiment.h"

/* Copies the first such warning of an indexed experiment to `damage`, or leaves that alone. */
TW_NODISCARD bool tw_find_damage(const struct tw_experiment *experiment, struct tw_warning *damage,
                                 struct tw_error *err);
