/* The SQL tables in tables/. */
#pragma once

#include "analyses/common/tables/table.h"

extern const struct tw_sql_table tw_sql_sched_table;
extern const struct tw_sql_table tw_sql_thread_states_table;
extern const struct tw_sql_table tw_sql_interrupts_table;
extern const struct tw_sql_table tw_sql_cpu_frequencies_table;
