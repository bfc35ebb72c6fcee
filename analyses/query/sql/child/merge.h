/* Gives all rows of a table trace by trace, in the order of their starts, also where one scan
 * cannot. Tracks of one row are then sorted, and others get a scan each, if they are few. */
#pragma once

#include "analyses/query/sql/child/scan.h"

enum { TW_SQL_MOST_MERGED_TRACKS = 64 };

/* Start with it zeroed. Like a scan, it is never freed. */
struct tw_sql_merge {
    struct tw_sql_scan whole; /* Failures are in its `row.err`. */
    bool has_lanes;
    /* The first `count` have a row in hand, and are in the order of their tracks. */
    struct tw_sql_scan *lanes[TW_SQL_MOST_MERGED_TRACKS];
    size_t count, given, next_track;
};

TW_NODISCARD bool tw_sql_merge_start(struct tw_sql_merge *merge, struct tw_sql_relation *relation);

/* For tw_sql_merge_next(). */
struct tw_sql_scan *tw_sql_merge_lanes(struct tw_sql_merge *merge);

/* The scan that has the next row in hand. NULL at the end, or on failure. */
static inline struct tw_sql_scan *tw_sql_merge_next(struct tw_sql_merge *merge)
{
    if (merge->has_lanes)
        return tw_sql_merge_lanes(merge);
    return tw_sql_scan_next(&merge->whole) == TW_STEP_ITEM ? &merge->whole : NULL;
}

TW_NODISCARD static inline bool tw_sql_merge_check(const struct tw_sql_merge *merge,
                                                   struct tw_error *err)
{
    if (merge->whole.row.err.code)
        *err = merge->whole.row.err;
    return !merge->whole.row.err.code;
}
