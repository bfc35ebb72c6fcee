/* The analysis's SQL tables. */
#pragma once

#include "analyses/common/tables/table.h"

extern const struct tw_sql_table tw_sql_gpu_activities_table, tw_sql_gpu_time_table,
    tw_sql_collectives_table;
