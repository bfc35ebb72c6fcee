/* Sends whole tables to the parent, without SQLite. */
#pragma once

#include "analyses/common/tables/trace.h"
#include "analyses/common/tables/wire.h"

TW_NODISCARD bool tw_sql_export_tables(struct tw_str names, const tw_sql_traces *traces,
                                       enum tw_sql_form form, struct tw_str notes,
                                       struct tw_error *err);
