#include "analyses/common/tables/table.h"

extern const struct tw_sql_table tw_sql_traces_table;
extern const struct tw_sql_table tw_sql_events_table;
extern const struct tw_sql_table tw_sql_processes_table;
extern const struct tw_sql_table tw_sql_threads_table;
extern const struct tw_sql_table tw_sql_sched_table;
extern const struct tw_sql_table tw_sql_thread_states_table;
extern const struct tw_sql_table tw_sql_syscalls_table;
extern const struct tw_sql_table tw_sql_wakeups_table;
extern const struct tw_sql_table tw_sql_interrupts_table;
extern const struct tw_sql_table tw_sql_cpu_frequencies_table;
extern const struct tw_sql_table tw_sql_calls_table;
extern const struct tw_sql_table tw_sql_async_spans_table;
extern const struct tw_sql_table tw_sql_counters_table;
extern const struct tw_sql_table tw_sql_instants_table;
extern const struct tw_sql_table tw_sql_samples_table;
extern const struct tw_sql_table tw_sql_all_samples_table;
extern const struct tw_sql_table tw_sql_intervals_table;

const struct tw_sql_table *const tw_sql_tables[] = {
    &tw_sql_traces_table,          &tw_sql_events_table,    &tw_sql_processes_table,
    &tw_sql_threads_table,         &tw_sql_sched_table,     &tw_sql_thread_states_table,
    &tw_sql_syscalls_table,        &tw_sql_wakeups_table,   &tw_sql_interrupts_table,
    &tw_sql_cpu_frequencies_table, &tw_sql_calls_table,     &tw_sql_async_spans_table,
    &tw_sql_counters_table,        &tw_sql_instants_table,  &tw_sql_samples_table,
    &tw_sql_all_samples_table,     &tw_sql_intervals_table, NULL,
};
