#pragma once

#include "analyses/common/tables/table.h"
#include "base/event/fields.h"

/* Adds the fields that `wanted` accepts, or all if it is NULL, to the object in `row->text`. */
void tw_sql_add_fields(struct tw_sql_row *row, struct tw_fields *fields,
                       bool (*wanted)(void *context, struct tw_str name), void *context);

/* A `wanted` that accepts each name once. Its context is a struct tw_names of those taken. */
bool tw_sql_is_new_field(void *taken, struct tw_str name);

/* The text of an object that has only this field. */
struct tw_cell tw_sql_one_field(struct tw_sql_row *row, const struct tw_field *field);
