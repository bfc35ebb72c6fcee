/* An aligner: what an analysis knows of how the clocks of an experiment's traces differ. It is the
 * member `aligner` of the descriptor. It only reports pairs of events; the workspace fits the clock
 * maps, decides what to move, and tells the user. docs/clocks.md has the rules.
 *
 *   static bool gather(struct tw_experiment *experiment, const void *const *results,
 *                      struct tw_clock_evidence *evidence, struct tw_error *err)
 *   {
 *       for (each request that one trace sent and another served)
 *           tw_evidence_precedes(evidence, (struct tw_moment){ client, sent_ns },
 *                                (struct tw_moment){ server, received_ns });
 *       return true;
 *   }
 */
#pragma once

#include "base/error.h"
#include "base/range.h"

struct tw_clock_evidence;
struct tw_experiment;

struct tw_moment {
    size_t trace;  /* Its place in the experiment. */
    int64_t ts_ns; /* In its own time. */
};

/* These take any number of pairs, in any order, and keep a bounded summary. A pair within one trace
 * is ignored. If memory runs out, the alignment fails after `gather` returns. */

/* `cause` certainly did not happen after `effect`: a send and its receive. */
void tw_evidence_precedes(struct tw_clock_evidence *evidence, struct tw_moment cause,
                          struct tw_moment effect);

/* The two usually happen together: the ends of a collective. The median difference counts. */
void tw_evidence_coincides(struct tw_clock_evidence *evidence, struct tw_moment one,
                           struct tw_moment other);

struct tw_aligner {
    const char *source; /* For users, in the plural: "packets". */
    bool fits_drift;    /* Its evidence is sharp enough to show a difference of rates. */
    /* The traces state it themselves. It is then exact and needs no remark, but does not show that
     * they belong to one run. */
    bool is_stated;
    /* How far its evidence may be off on one clock. Less than that moves nothing, and is no cause
     * for a warning. */
    int64_t tolerance_ns;

    /* Whether a trace has anything for it. It must be cheap. For a derived analysis it is given the
     * result of the first source, so that nothing is built in vain. */
    bool (*applies)(const void *result);

    /* Called once, on a worker, if it applies to two traces or more. `results` has the analysis's
     * result for each of those, and NULL for the others. It must give the same pairs in the same
     * order each time, watch the experiment's `cancel`, and use no clock map. Linking each trace to
     * one other is enough. */
    bool (*gather)(struct tw_experiment *experiment, const void *const *results,
                   struct tw_clock_evidence *evidence, struct tw_error *err);
};
