/* For tables of segments. A track's `source` is a segment index; a row's `item` is a segment. */
#pragma once

#include "analyses/common/tables/columns.h"
#include "storage/segments/segment_index.h"

extern const struct tw_sql_reader tw_sql_segment_reader;

/* Of the thread that owns the segment. */
struct tw_cell tw_sql_get_owner_tid(struct tw_sql_row *row);
struct tw_cell tw_sql_get_owner_pid(struct tw_sql_row *row);
struct tw_cell tw_sql_get_owner_utid(struct tw_sql_row *row);
