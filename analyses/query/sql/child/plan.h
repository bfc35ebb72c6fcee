/* Tells SQLite which constraints a table takes, and what a scan with them costs.
 * A plan is text such as "tid=,ts>=,", which EXPLAIN QUERY PLAN shows. */
#pragma once

#include "analyses/query/sql/child/scan.h"

/* Gives an SQLite result code. */
int tw_sql_plan(const struct tw_sql_relation *relation, sqlite3_index_info *info);

/* Sets the columns and operations of the scan's tests. */
void tw_sql_plan_read(struct tw_sql_scan *scan, const char *plan);
