/* Columns and readers that several tables have. */
#pragma once

#include "analyses/common/tables/table.h"

// clang-format off
#define TW_SQL_TS { "ts", "INTEGER", TW_SQL_START }
#define TW_SQL_DUR { "dur", "INTEGER", TW_SQL_DURATION }
#define TW_SQL_END_TS { "end_ts", "INTEGER", TW_SQL_END }

/* Of the track's `thread` and `process`. The trace's processes must have been loaded. */
#define TW_SQL_TID { "tid", "INTEGER", TW_SQL_KEY, tw_sql_get_tid }
#define TW_SQL_PID { "pid", "INTEGER", TW_SQL_KEY, tw_sql_get_pid }
#define TW_SQL_UTID { "utid", "INTEGER", TW_SQL_KEY, tw_sql_get_utid }
#define TW_SQL_UPID { "upid", "INTEGER", TW_SQL_KEY, tw_sql_get_upid }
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
