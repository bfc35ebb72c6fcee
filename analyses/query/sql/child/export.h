/* Sends a whole table to the parent, without SQLite. */
#pragma once

#include "analyses/common/tables/trace.h"
#include "analyses/common/tables/wire.h"

TW_NODISCARD bool tw_sql_export_table(struct tw_str name, const tw_sql_traces *traces,
                                      enum tw_sql_form form, struct tw_str note,
                                      struct tw_error *err);
