/* Aligns traces whose times count from a start that they state by the wall clock, as those of
 * clang's -ftime-trace do. No events are needed, so it belongs to no analysis. */
#pragma once

#include "analyses/workspace/clocks/join.h"

/* Ties each trace that has an origin to the one with the earliest. */
void tw_gather_origins(const struct tw_placement *traces, size_t count,
                       struct tw_clock_evidence *evidence);

/* That trace, or `count` if none has an origin. */
size_t tw_earliest_origin(const struct tw_placement *traces, size_t count);
