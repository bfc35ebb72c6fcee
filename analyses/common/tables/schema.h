/* The tables of all analyses, and what users are told about them. */
#pragma once

#include "analyses/common/tables/table.h"

/* The table at this place, from 0, in the order of the analyses; or NULL past the last. */
const struct tw_sql_table *tw_sql_table_at(size_t place);

/* The one with this name, or NULL. */
const struct tw_sql_table *tw_sql_table_named(struct tw_str name);

/* The table's column at this place: its own, then `trace`; or NULL past that. */
const struct tw_sql_column *tw_sql_column_at(const struct tw_sql_table *table, size_t place);

/* Whether a constraint on the column lets the table find its rows without reading others. */
bool tw_sql_is_key(const struct tw_sql_table *table, const struct tw_sql_column *column);

/* "integer", "real", "number", "text", "json", "id" or "any". */
const char *tw_sql_type_name(enum tw_sql_type type);
