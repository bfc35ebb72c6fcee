/* The columns of a call, an async span or an instant that come from its events. */
#pragma once

#include "analyses/common/tables/columns.h"

#define TW_SQL_FRAME_FIELDS TW_SQL_FIELDS_BY(tw_sql_get_frame_fields, tw_sql_find_frame_field)

/* Of its begin and its end. A script's frame has none. */
struct tw_cell tw_sql_get_frame_fields(struct tw_sql_row *row);
bool tw_sql_find_frame_field(struct tw_sql_row *row, struct tw_str name, struct tw_field *field);

struct tw_cell tw_sql_get_category(struct tw_sql_row *row);
