/* The walker: builds a critical path by going backwards from a range's end, and asking the sources
 * what each place was doing. source.h tells how. It knows no analysis, and costs what it finds. */
#pragma once

#include "analyses/common/causes/path.h"

enum { TW_DEFAULT_PATH_STEPS = 100000, TW_MAX_PATH_STEPS = 1000000 };

/* The subject's range is on the experiment's axis. `path` must be zeroed; free it whatever the
 * result. It gets at most `max_steps`, which is 1 or more. */
TW_NODISCARD bool tw_walk_path(struct tw_cause_sources *sources, const struct tw_subject *subject,
                               size_t max_steps, struct tw_critical_path *path,
                               struct tw_error *err);
