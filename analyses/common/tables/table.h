/* The contract of a table. A new one is a file in its analysis's folder, named in the descriptor.
 *
 * A table is a list of tracks, such as one depth of one thread's calls, and a track is a series of
 * rows in the order of their starts. Pushdown follows from what each column declares: a table only
 * lists its tracks, names a reader that can seek in one, and gets values. Every table also has the
 * column `trace`. */
#pragma once

#include "analyses/common/tables/trace.h"
#include "base/text/cell.h"
#include "storage/state/state.h"

/* Beyond `trace`, a table fills in what its reader and its columns use. */
struct tw_sql_track {
    struct tw_sql_trace *trace;
    const void *source;
    const char *system; /* The name of `state`, if tw_sql_list_attributes() gave the track. */
    const struct tw_state *state;
    tw_attr attr;
    tw_thread_number thread;
    tw_process_number process;
    int32_t number;       /* A CPU or a depth, say. */
    struct tw_range span; /* Of its one row, in a table that has no reader. */
};

typedef TW_ARRAY(struct tw_sql_track) tw_sql_tracks;

/* Where a scan stands. Zeroed, it is ready, and it can be used again for any track. */
struct tw_sql_row {
    const struct tw_sql_track *track;
    int64_t start_ns, end_ns;
    uint32_t owner; /* In a track with the rows of many threads. */
    struct tw_interval interval;
    const void *item; /* The reader's own. */

    struct tw_intervals intervals;
    struct tw_event_cursor events;
    void *cursor;        /* For other readers: `cursor_bytes`, zeroed at first. */
    struct tw_json text; /* Room for the text of one cell. */
    struct tw_error err; /* Readers and getters fail by setting it. */
};

/* The rows that a scan wants from a track. A reader may give others too. */
struct tw_sql_window {
    struct tw_range starts;
    int64_t least_end_ns, least_ns;
};

/* No wanted row ends before this. */
static inline int64_t tw_sql_window_from(const struct tw_sql_window *window)
{
    return TW_MAX(window->starts.start_ns, window->least_end_ns);
}

struct tw_sql_reader {
    bool (*seek)(struct tw_sql_row *row, const struct tw_sql_window *window);
    enum tw_step (*next)(struct tw_sql_row *row);
    unsigned seek_rows; /* A seek costs about as much as giving SQLite this many rows. */
    size_t cursor_bytes;
};

enum tw_sql_pushdown {
    TW_SQL_PLAIN, /* Nothing is pushed down. */
    TW_SQL_START, /* These three need no getter. */
    TW_SQL_DURATION,
    TW_SQL_END,
    TW_SQL_KEY,   /* The same all along a track, and a value picks few tracks: a thread. */
    TW_SQL_GROUP, /* The same all along a track, but a value picks many: a depth. */
    TW_SQL_LABEL, /* Differs from row to row, and is often looked for: a name. */
};

struct tw_sql_column {
    const char *name, *type;
    enum tw_sql_pushdown pushdown;
    /* Text need only last until the next call. For a key or a group, only `row->track` is set. */
    struct tw_cell (*get)(struct tw_sql_row *row);
};

struct tw_sql_table {
    const char *name;
    const struct tw_sql_column *columns; /* Ends with one that has no name. */
    bool (*list)(struct tw_sql_trace *trace, tw_sql_tracks *tracks, struct tw_error *err);
    const struct tw_sql_reader *reader; /* Without one, each track is one row. */
};

/* The hidden twin of an end, which stands in for "ts + dur". No longer than "ts+dur". */
#define TW_SQL_SUM_COLUMN "_end"

enum { TW_SQL_MAX_COLUMNS = 24 };
