/* What the tables on the kernel analysis share. */
#pragma once

#include "analyses/common/tables/columns.h"
#include "analyses/kernel/analysis.h"

/* Calls `add` with a track for each CPU of the kernel analysis, whose `number` is the CPU's. */
TW_NODISCARD bool tw_sql_list_cpus(struct tw_sql_trace *trace, tw_sql_tracks *tracks,
                                   bool (*add)(tw_sql_tracks *tracks, struct tw_sql_track cpu,
                                               struct tw_error *err),
                                   struct tw_error *err);

/* The name of a system call, even if it was recorded by number. */
struct tw_cell tw_sql_syscall_name(struct tw_sql_row *row, const struct tw_kernel_result *kernel,
                                   struct tw_syscall call);
