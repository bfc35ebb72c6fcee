/* Gives the rows of many tracks in the order of their starts, trace by trace, in fixed memory.
 *
 * An open cursor on each track would take too much. So time is cut into slices. The rows of a slice
 * are read track by track, and sorted. Each slice's length is guessed from the one before. */
#pragma once

#include "analyses/query/sql/child/lookup.h"

struct tw_sql_scan;

/* Zeroed, it is off. */
struct tw_sql_time_order {
    bool is_on;
    TW_ARRAY(struct tw_sql_unread) unread; /* What is left of the trace in hand. */
    uint64_t length_ns;                    /* Of the next slice. */
    size_t wanted_rows;                    /* In a slice. */

    int64_t from_ns, until_ns; /* The slice in hand. */
    size_t entered;            /* How many of `unread` it has read from. */
    bool is_one_instant;       /* Its rows then need no sorting, and are given as they are read. */
    TW_ARRAY(struct tw_sql_held_row) rows;
    TW_ARRAY(struct tw_sql_sort_key) keys, spare_keys;
    size_t given;
};

/* For a scan that has chosen what to visit, and whose reader `gives_intervals`. */
void tw_sql_time_order_start(struct tw_sql_scan *scan);

/* False at the end, or on failure. */
bool tw_sql_next_in_time(struct tw_sql_scan *scan);
