/* The SQL tables in tables/. */
#pragma once

#include "analyses/common/tables/table.h"

extern const struct tw_sql_table tw_sql_traces_table;
extern const struct tw_sql_table tw_sql_events_table;
