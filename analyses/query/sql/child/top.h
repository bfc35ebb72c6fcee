/* For `order by COLUMN limit N`: once N rows have been sorted, a scan need give no row that would
 * come after them all. Only rows that have passed every condition and join are sorted, so it is
 * exact. */
#pragma once

#include "analyses/query/sql/child/custom.h"

/* The best keys so far, with the worst of them first. Zeroed or emptied, it has seen none. */
typedef TW_ARRAY(int64_t) tw_sql_top_keys;

/* Takes the key of a row that is being sorted, and narrows the bounds of `scan`. */
void tw_sql_top_add(tw_sql_top_keys *heap, const struct tw_sql_custom *custom, unsigned column,
                    int64_t key, struct tw_sql_scan *scan);
