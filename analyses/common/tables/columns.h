/* Columns and readers that several tables have. */
#pragma once

#include "analyses/common/tables/table.h"

// clang-format off
#define TW_SQL_TS { "ts", TW_SQL_INTEGER, TW_SQL_START, NULL, \
    "When the row starts, on the experiment's time axis.", .unit = "ns" }
#define TW_SQL_DUR { "dur", TW_SQL_INTEGER, TW_SQL_DURATION, NULL, \
    "How long it lasts.", .unit = "ns" }
#define TW_SQL_END_TS { "end_ts", TW_SQL_INTEGER, TW_SQL_END, NULL, \
    "`ts + dur`, the first instant after the row.", .unit = "ns" }

/* The row's thread and process, for a table that has its own way to get them. */
#define TW_SQL_TID_BY(pushdown, get) { "tid", TW_SQL_ID, pushdown, get, \
    "The thread's id, as the trace gives it." }
#define TW_SQL_PID_BY(pushdown, get) { "pid", TW_SQL_ID, pushdown, get, \
    "The process's id, as the trace gives it." }
#define TW_SQL_UTID_BY(pushdown, get) { "utid", TW_SQL_INTEGER, pushdown, get, \
    "The thread's number, unique in the experiment." }

/* Of the track's `thread` and `process`. The trace's processes must have been loaded. */
#define TW_SQL_TID TW_SQL_TID_BY(TW_SQL_KEY, tw_sql_get_tid)
#define TW_SQL_PID TW_SQL_PID_BY(TW_SQL_KEY, tw_sql_get_pid)
#define TW_SQL_UTID TW_SQL_UTID_BY(TW_SQL_KEY, tw_sql_get_utid)
#define TW_SQL_UPID { "upid", TW_SQL_INTEGER, TW_SQL_KEY, tw_sql_get_upid, \
    "The process's number, unique in the experiment." }

/* The fields of the events that opened and closed the row. */
#define TW_SQL_FIELDS_BY(get, find) { "fields", TW_SQL_JSON, TW_SQL_PLAIN, get, \
    "The fields of the opening event and of the closing one, whose arguments win.", \
    .is_hidden = true, .reads_events = true, .find_field = (find) }
#define TW_SQL_UNFINISHED_BY(get) { "unfinished", TW_SQL_INTEGER, TW_SQL_PLAIN, get, \
    "1 if its end is not in the trace. It then ends with its caller, or with the trace." }
#define TW_SQL_CPU_BY(pushdown, get) { "cpu", TW_SQL_INTEGER, pushdown, get, "The CPU's number." }
// clang-format on

struct tw_cell tw_sql_get_tid(struct tw_sql_row *row);
struct tw_cell tw_sql_get_pid(struct tw_sql_row *row);
struct tw_cell tw_sql_get_utid(struct tw_sql_row *row);
struct tw_cell tw_sql_get_upid(struct tw_sql_row *row);
struct tw_cell tw_sql_get_number(struct tw_sql_row *row); /* The track's. */
struct tw_cell tw_sql_get_value(struct tw_sql_row *row);  /* The interval's. */

/* Of any thread or process of the row's trace. A number that stands for none gives null. */
struct tw_cell tw_sql_tid(const struct tw_sql_row *row, tw_thread_number thread);
struct tw_cell tw_sql_utid(const struct tw_sql_row *row, tw_thread_number thread);
struct tw_cell tw_sql_pid_of_thread(const struct tw_sql_row *row, tw_thread_number thread);

/* No name gives null. */
struct tw_cell tw_sql_name(const struct tw_names *names, tw_name name);

/* A text that is part of `row->events`. It gets a `text_key` if it is within the block's names. */
static inline struct tw_cell tw_sql_block_text(struct tw_sql_row *row, struct tw_str text)
{
    enum { OFFSET_BITS = 24, BLOCK_BITS = 24 };
    const struct tw_buffer *names = &row->events.batch.names.bytes;
    const uint64_t offset = (uintptr_t)text.data - (uintptr_t)names->data;
    const uint64_t trace = row->track->trace->number;
    const uint64_t block = row->events.next_block;

    if (offset < TW_MIN(names->size, 1 << OFFSET_BITS) && !(block >> BLOCK_BITS) &&
        trace <= INT16_MAX)
        row->text_key = (trace << BLOCK_BITS | block) << OFFSET_BITS | offset;
    return tw_cell_text(text);
}

/* What has been written to `row->text`. */
struct tw_cell tw_sql_written(struct tw_sql_row *row);

/* Reads the intervals of the track's `attr` in its `state` that are not null. */
extern const struct tw_sql_reader tw_sql_interval_reader;

/* Adds a track, unless it has a `state` but no `attr`. */
TW_NODISCARD bool tw_sql_add_track(tw_sql_tracks *tracks, struct tw_sql_track track,
                                   struct tw_error *err);

/* Calls `add` with a track for each attribute of the state systems whose names start so. */
TW_NODISCARD bool tw_sql_list_attributes(
    struct tw_sql_trace *trace, struct tw_str prefix, tw_sql_tracks *tracks,
    bool (*add)(tw_sql_tracks *tracks, struct tw_sql_track attribute, struct tw_error *err),
    struct tw_error *err);
