#pragma once

#include "analyses/common/tables/table.h"

/* The original fields of an event in `row->events`, as the text of a JSON object. */
struct tw_cell tw_sql_fields(struct tw_sql_row *row, const struct tw_event *event);

/* Adds those of them that `wanted` accepts, or all if it is NULL, to the object in `row->text`. */
void tw_sql_add_fields(struct tw_sql_row *row, const struct tw_event *event,
                       bool (*wanted)(void *context, struct tw_str name), void *context);
