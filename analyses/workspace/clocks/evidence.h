/* A bounded summary of what aligners report about each pair of traces. */
#pragma once

#include "analyses/workspace/clocks/aligner.h"
#include "base/array.h"
#include "base/clock_map.h"
#include "base/map.h"

/* Two events: one on the clock that is to be mapped, and one on the other clock. */
struct tw_clock_point {
    int64_t own_ns, other_ns;
};

typedef TW_ARRAY(struct tw_clock_point) tw_clock_points;

enum tw_relation { TW_OWN_FIRST, TW_OTHER_FIRST, TW_TOGETHER, TW_RELATION_COUNT };

/* The points of one relation. */
struct tw_point_summary {
    uint64_t count;
    /* Of those that come in order, only the convex hull that faces the clock map can bound it. */
    tw_clock_points hull;
    tw_clock_points sample; /* Spread evenly, for when a majority has to decide. */
    unsigned halvings;      /* Of the sample. */
};

/* What one aligner knows of two clocks. */
struct tw_pair_evidence {
    const struct tw_aligner *aligner;
    size_t own, other; /* Traces. */
    struct tw_point_summary of[TW_RELATION_COUNT];
};

/* A zeroed one is empty. Set `aligner` before each `gather`. */
struct tw_clock_evidence {
    const struct tw_aligner *aligner;
    TW_ARRAY(struct tw_pair_evidence) pairs;
    struct tw_map places; /* By aligner and traces: a place in `pairs` plus one. */
    bool failed;          /* Memory ran out. */
};

void tw_clock_evidence_free(struct tw_clock_evidence *evidence);
void tw_pair_evidence_free(struct tw_pair_evidence *pair);

/* Drops the points that are on no hull. Call it when all are added. */
void tw_pair_evidence_finish(struct tw_pair_evidence *pair);

/* Adds the points of `pair` to `pool` as the trace `own` sees them, with the times of its other
 * trace taken through `map`. False if memory ran out. */
TW_NODISCARD bool tw_pair_evidence_pool(struct tw_pair_evidence *pool,
                                        const struct tw_pair_evidence *pair, size_t own,
                                        const struct tw_clock_map *map);

/* The most by which an effect comes before its cause under these maps, or 0. `*worst` is then that
 * pair of events. */
int64_t tw_pair_evidence_violation_ns(const struct tw_pair_evidence *pair,
                                      const struct tw_clock_map *own,
                                      const struct tw_clock_map *other,
                                      struct tw_clock_point *worst);
