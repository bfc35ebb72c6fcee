/* Keeps decoded blocks of events between seeks. A join goes over the same times once for each
 * track, and decoding a block costs far more than seeking in one. */
#pragma once

#include "analyses/common/tables/trace.h"

/* Prepares a zeroed cursor, or one on any trace, to seek to `ts_ns` in this trace. */
TW_NODISCARD bool tw_sql_aim_cursor(struct tw_sql_trace *trace, struct tw_event_cursor *cursor,
                                    int64_t ts_ns, struct tw_error *err);

/* Gives a cursor the events of one block of a trace whose `events` are open. It keeps the block
 * that the cursor had, unless that `is_done` with. */
TW_NODISCARD bool tw_sql_load_block(struct tw_sql_trace *trace, struct tw_event_cursor *cursor,
                                    size_t block, bool is_done, struct tw_error *err);

/* Takes the cursor's block from it, and keeps that for any cursor. */
void tw_sql_keep_block(struct tw_event_cursor *cursor);

/* tw_events_next(), with the kept blocks. */
enum tw_step tw_sql_next_event(struct tw_event_cursor *cursor, const struct tw_event **event,
                               struct tw_error *err);
