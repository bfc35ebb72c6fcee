/* The columns of `calls` that make it a tree, and the lookups by them. */
#pragma once

#include "analyses/common/tables/table.h"

/* Call it once the tracks of a trace's own calls have been listed, from `first` on. */
TW_NODISCARD bool tw_sql_index_calls(struct tw_sql_trace *trace, const tw_sql_tracks *tracks,
                                     size_t first, struct tw_error *err);

struct tw_cell tw_sql_get_call_id(struct tw_sql_row *row);
struct tw_cell tw_sql_get_parent_id(struct tw_sql_row *row);
struct tw_cell tw_sql_get_self_dur(struct tw_sql_row *row);

bool tw_sql_locate_call(const tw_sql_tracks *tracks, int64_t id, struct tw_sql_place *place,
                        struct tw_error *err);
bool tw_sql_locate_callees(const tw_sql_tracks *tracks, int64_t id, struct tw_sql_place *place,
                           struct tw_error *err);

/* Like tw_sql_interval_reader, but located calls come from the call finder, which keeps what it
 * reads. */
extern const struct tw_sql_reader tw_sql_call_reader;
