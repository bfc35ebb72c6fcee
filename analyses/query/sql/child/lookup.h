/* An index on one column, made in memory during a query: for each key, the stretches of tracks that
 * hold its rows. It has no entry for each row, so it stays small. Zeroed, it is empty. */
#pragma once

#include "base/array.h"
#include "base/map.h"
#include "base/range.h"

struct tw_sql_stretch {
    uint64_t key;
    uint32_t track;
    uint32_t last_row;      /* While it is built; counts may wrap. */
    struct tw_range starts; /* Of its rows. Those of one key and track do not overlap. */
    int64_t end_ns;         /* The latest. */
};

struct tw_sql_lookup {
    enum { TW_LOOKUP_UNBUILT, TW_LOOKUP_BUILT, TW_LOOKUP_TOO_LARGE } state;
    uint64_t scans, passed_rows; /* What doing without it has cost. */
    TW_ARRAY(struct tw_sql_stretch) stretches;
    struct tw_map latest; /* Each key's last stretch, plus one. */
    uint32_t rows;
};

/* Adds rows track by track, in order. False once the lookup has given up, for lack of room. */
bool tw_sql_lookup_add(struct tw_sql_lookup *lookup, struct tw_sql_stretch row);
void tw_sql_lookup_finish(struct tw_sql_lookup *lookup);

/* The stretches of one key, by track and time. */
const struct tw_sql_stretch *tw_sql_lookup_find(const struct tw_sql_lookup *lookup, uint64_t key,
                                                size_t *count);
