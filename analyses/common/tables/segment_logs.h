/* For tables of segment logs. They use tw_sql_segment_reader, and have a track for each log. */
#pragma once

#include "analyses/common/segments/log.h"
#include "analyses/common/tables/segments.h"

/* Adds a track unless the log is empty, and loads the trace's processes. */
static inline bool tw_sql_add_log(struct tw_sql_trace *trace, const struct tw_segment_log *log,
                                  int32_t number, tw_sql_tracks *tracks, struct tw_error *err)
{
    return !log->list.count ||
           (tw_sql_processes(trace, err) &&
            tw_sql_add_track(tracks, (struct tw_sql_track){ .source = log, .number = number },
                             err));
}

_Static_assert(offsetof(struct tw_segment_log, index) == 0, "a log is read as its index");

static inline const struct tw_segment *tw_sql_segment(const struct tw_sql_row *row)
{
    return row->item;
}

static inline const struct tw_segment_key *tw_sql_segment_key(const struct tw_sql_row *row)
{
    return tw_segment_key_of(row->track->source, row->item);
}

/* For a log whose owners are threads. */
#define TW_SQL_OWNER_COLUMNS                                                                       \
    TW_SQL_TID_BY(TW_SQL_LABEL, tw_sql_get_owner_tid),                                             \
        TW_SQL_PID_BY(TW_SQL_LABEL, tw_sql_get_owner_pid),                                         \
        TW_SQL_UTID_BY(TW_SQL_LABEL, tw_sql_get_owner_utid)

/* A log of things whose end the trace may lack has those in a track of this number. */
enum { TW_SQL_UNENDED_TRACK = 1 };

static inline struct tw_cell tw_sql_get_end_if_any(struct tw_sql_row *row)
{
    return row->track->number == TW_SQL_UNENDED_TRACK
               ? TW_NULL_CELL
               : tw_cell_integer(tw_sql_time(row->track->trace, row->end_ns));
}

static inline struct tw_cell tw_sql_get_dur_if_any(struct tw_sql_row *row)
{
    struct tw_cell cell = tw_sql_get_end_if_any(row);

    cell.integer -= cell.type ? tw_sql_time(row->track->trace, row->start_ns) : 0;
    return cell;
}
