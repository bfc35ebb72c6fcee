/* The command `export`, to an SQLite database. */
#pragma once

#include "server/commands/export_plan.h"

/* Both replace an earlier export at the plan's `to`, but no other file. The first has the rows of
 * each trace that could be used, and adds the number of the others to `failures`. */
TW_NODISCARD bool tw_export_each_to_database(const struct tw_export_plan *plan,
                                             const struct tw_trace_list *list,
                                             const struct tw_engine_options *options,
                                             size_t *failures, struct tw_error *err);
TW_NODISCARD bool tw_export_together_to_database(const struct tw_export_plan *plan,
                                                 struct tw_experiment *experiment,
                                                 struct tw_error *err);
