/* How scripts query the built-in analyses: by an attribute's path, at a time. */
#pragma once

#include "analyses/engine/analysis.h"
#include "base/map.h"
#include "storage/state/state.h"

/* The place of an analysis for tw_analysis_with_state(), or TW_ERR_INVALID. */
TW_NODISCARD bool tw_queryable_find(struct tw_str id, size_t *place, struct tw_error *err);

struct tw_lookup_node {
    tw_attr namesake;        /* The next sibling of the same name: another lifetime of a tid. */
    struct tw_interval seen; /* The latest answer, which often holds for the next question. */
};

/* Start with only `state` set. Use from one thread at a time. */
struct tw_state_lookup {
    const struct tw_state *state;
    struct tw_map children; /* By parent and the hash of the name. */
    TW_ARRAY(struct tw_lookup_node) nodes;
};

void tw_state_lookup_free(struct tw_state_lookup *lookup);

/* The interval at `ts_ns` of the first attribute with this path that has a value then. If there is
 * none, the value is null. */
TW_NODISCARD bool tw_state_lookup_at(struct tw_state_lookup *lookup, struct tw_str path,
                                     int64_t ts_ns, struct tw_interval *interval,
                                     struct tw_error *err);
