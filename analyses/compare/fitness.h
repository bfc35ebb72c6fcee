/* Whether runs can be judged. A run that broke must not pass as one that got faster. */
#pragma once

#include "analyses/compare/comparison.h"

/* Fails, by tw_runs_refuse(), for the first run that is damaged, has no calls, or lacks most of the
 * baseline's work. Only the chosen paths count. */
TW_NODISCARD bool tw_check_fitness(const struct tw_comparison *comparison, struct tw_error *err);
