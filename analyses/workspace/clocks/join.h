/* Puts all the traces of an experiment on one axis, from the evidence about pairs of them.
 *
 * Traces on one clock form a group, which moves as one. From the first trace on, the group with the
 * tightest fit to a placed one is placed next, against all the placed ones that it has evidence
 * with. A group that has none stays where it is, and others may be placed against it. */
#pragma once

#include "analyses/workspace/clocks/fit.h"

/* One trace. The caller sets the first five members, and zeroes the rest. */
struct tw_placement {
    const char *clock_uuid, *host; /* Or NULL. */
    bool has_times;
    struct tw_range span; /* In its own time. */
    int64_t origin_ns;    /* TW_PROPERTY_ORIGIN, or 0. */

    struct tw_clock_fit fit;
    const struct tw_aligner *aligner; /* Whose evidence placed it, or NULL. */
    uint64_t evidence_count;
    size_t against; /* The trace of the tightest pair. */
    size_t root;    /* The trace whose clock the map leads to. */
    /* How far the map may be off against that clock: where there is evidence, and anywhere. */
    int64_t error_ns, worst_error_ns;
    int64_t to_start_ns; /* Added after the map, it moves the start to that of the first trace. */
};

/* `fits` has the fit of each of the evidence's pairs. */
TW_NODISCARD bool tw_clocks_join(struct tw_placement *traces, size_t count,
                                 const struct tw_clock_evidence *evidence,
                                 const struct tw_clock_fit *fits, const atomic_bool *cancel,
                                 struct tw_error *err);
