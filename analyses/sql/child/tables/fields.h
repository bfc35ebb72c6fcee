#pragma once

#include "analyses/sql/child/table.h"

/* The original fields of an event in `row->events`, as the text of a JSON object. */
struct tw_cell tw_sql_fields(struct tw_sql_row *row, const struct tw_event *event);
