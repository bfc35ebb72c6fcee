/* The SQL tables in tables/. */
#pragma once

#include "analyses/common/tables/table.h"

extern const struct tw_sql_table tw_sql_calls_table;
extern const struct tw_sql_table tw_sql_async_spans_table;
extern const struct tw_sql_table tw_sql_counters_table;
extern const struct tw_sql_table tw_sql_instants_table;
extern const struct tw_sql_table tw_sql_samples_table;
extern const struct tw_sql_table tw_sql_all_samples_table;
