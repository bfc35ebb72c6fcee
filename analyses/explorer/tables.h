/* The SQL tables in tables/. */
#pragma once

#include "analyses/common/tables/table.h"

extern const struct tw_sql_table tw_sql_intervals_table;
