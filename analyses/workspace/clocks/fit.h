/* Fits a clock map to the evidence about two clocks.
 *
 * Plot each cause and effect as (own time, other time). No effect comes before its cause, so the
 * map must pass below the points where the own event is the cause, and above the rest:
 *
 *     other |      o     o   /       o  sent by the own trace
 *           |   o      ___--'        x  received by it
 *           |    ___--'   x
 *           |  /'   x         x
 *           +-------------------- own
 *
 * The map is the mean of the steepest and the flattest line that do so. */
#pragma once

#include "analyses/workspace/clocks/evidence.h"

#define TW_UNKNOWN_ERROR INT64_C(-1)

struct tw_clock_fit {
    struct tw_clock_map map; /* The identity, if the times agree with the evidence as they are. */
    struct tw_range covered; /* The own times of the evidence. */
    bool is_consistent;      /* If not, no line fits, and `map` is the offset that suits most. */
    bool is_bounded;         /* On both sides, by `limits`. */
    /* The lowest and the highest line that fit, at the least, the chosen and the greatest drift. */
    struct tw_clock_map limits[6];
};

/* `pair` must be finished, and have a point. False if memory ran out. */
TW_NODISCARD bool tw_clock_fit(const struct tw_pair_evidence *pair, struct tw_clock_fit *fit);

/* How far the map may be from the truth within a range of own times, or TW_UNKNOWN_ERROR. */
int64_t tw_clock_fit_error_ns(const struct tw_clock_fit *fit, struct tw_range own);
