/* Tells SQLite which constraints a table takes, and what a scan with them costs.
 * A plan is a number and text such as "tid=,ts>=,grouped,", which EXPLAIN QUERY PLAN shows. */
#pragma once

#include "analyses/query/sql/child/custom.h"

/* Gives an SQLite result code. */
int tw_sql_plan(const struct tw_sql_custom *custom, sqlite3_index_info *info);

/* Sets the scan's order, and the columns and operations of its tests. The plan's number has a bit
 * for each column that a grouped scan must give. */
void tw_sql_plan_read(struct tw_sql_scan *scan, const char *plan);
