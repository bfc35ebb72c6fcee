/* SQL over an experiment's stored blocks. It has no file of its own.
 *
 * query.h runs a statement in the program under child/, which looks for no file: it asks for what
 * it needs (wire.h), and is handed the files that this process has open (supply.h). */
#pragma once

#include "analyses/engine/engine.h"

extern const struct tw_analysis_class tw_sql_analysis;

struct tw_cell;

/* Take a query's result into a struct tw_json, as "columns" and "rows". The caller ends the rows.
 */
bool tw_sql_json_columns(void *json, const struct tw_cell *names, size_t count,
                         struct tw_error *err);
bool tw_sql_json_row(void *context, const struct tw_cell *cells, size_t count,
                     struct tw_error *err);
