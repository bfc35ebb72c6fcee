/* Which paths got slower. A path must grow by more than the threshold, apart from time that only
 * moved there (moved.h), and the runs must show that this is not noise:
 *
 * - with enough runs to rank, by a Mann-Whitney test, adjusted for the number of paths;
 * - with fewer, by its fastest new run passing the threshold against its slowest old one,
 *   and growing by more than the other paths scatter (scatter.h). */
#pragma once

#include "analyses/compare/comparison.h"
#include "analyses/compare/threshold.h"

enum tw_verdict {
    TW_VERDICT_WITHIN, /* The medians are within the threshold. In the others, they are not. */
    TW_VERDICT_MOVED,
    TW_VERDICT_NOISE,
    TW_VERDICT_SLOWER,
};

const char *tw_verdict_name(enum tw_verdict verdict); /* "within", "moved", "noise" or "slower". */

/* Returns a verdict for each node, which the caller frees. Fails, and sets the runs' `is_unfit`, if
 * a run is not fit (fitness.h) or the threshold has limits only in other units. */
enum tw_verdict *tw_find_regressions(const struct tw_comparison *comparison,
                                     const struct tw_threshold *threshold, struct tw_error *err);
