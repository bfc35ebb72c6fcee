/* What the tables on the call-stack analysis share. */
#pragma once

#include "analyses/callstack/call_finder.h"
#include "analyses/common/tables/columns.h"

/* Calls `add` for each thread or track of the analysis, with a track that lacks only its `attr`.
 * Its `source` is `stack`. */
TW_NODISCARD bool tw_sql_list_stacks(struct tw_sql_trace *trace, tw_sql_tracks *tracks,
                                     bool (*add)(tw_sql_tracks *tracks, struct tw_sql_track track,
                                                 const struct tw_stack *stack,
                                                 struct tw_error *err),
                                     struct tw_error *err);

/* Adds a track for each child of `frames`, if that exists, with its depth as `number`. */
TW_NODISCARD bool tw_sql_add_frames(tw_sql_tracks *tracks, struct tw_sql_track track,
                                    tw_attr frames, struct tw_error *err);

/* The one that all tables share for a trace. It lasts until the program ends. */
struct tw_call_finder *tw_sql_call_finder(struct tw_sql_trace *trace, struct tw_error *err);

/* The call with this id, if one of the traces that have been given a finder has it. */
struct tw_found_call tw_sql_call_with_id(tw_call_id id, struct tw_error *err);

struct tw_cell tw_sql_get_symbol(struct tw_sql_row *row); /* The frame's name, as it is shown. */
struct tw_cell tw_sql_get_track_name(struct tw_sql_row *row); /* Null for a thread. */
struct tw_cell tw_sql_get_unfinished(struct tw_sql_row *row);
