/* The contract of an SQL table. A new table is one file in its analysis's tables/ folder, a name in
 * the descriptor's `tables`, and a block in docs/sql.md, which test_sql_docs.py prints for you.
 *
 * A table's rows are divided into tracks. A track is a series of rows in the order of their starts,
 * such as the frequencies of one CPU, or one depth of one thread's calls. A table supplies:
 *
 *   list     which gives the tracks of one trace;
 *   reader   which seeks to a time in a track, and steps through its rows;
 *   columns  each with a type, a description, and a getter for its value in the current row.
 *
 * It never sees the query. The scanner uses what the columns declare to skip tracks and to seek:
 *
 *   static const struct tw_sql_column columns[] = {
 *       { "cpu", TW_SQL_INTEGER, TW_SQL_GROUP, tw_sql_get_number, "The CPU." },
 *       { "khz", TW_SQL_INTEGER, TW_SQL_PLAIN, tw_sql_get_value, "Its frequency.", .unit = "kHz" },
 *       TW_SQL_TS, TW_SQL_DUR, TW_SQL_END_TS,
 *       { NULL },
 *   };
 *   const struct tw_sql_table tw_sql_cpu_frequencies_table = {
 *       "cpu_frequencies", "One row for each stretch at one frequency.", columns, list,
 *       &tw_sql_interval_reader
 *   };
 *
 * For `where cpu = 2 and ts > 1000`, the scanner asks each track for its `cpu`, and seeks to 1000
 * in the one that matches. Every table is given the column `trace`. Shared columns and readers are
 * in columns.h. */
#pragma once

#include "analyses/common/tables/trace.h"
#include "base/event/fields.h"
#include "base/text/cell.h"
#include "storage/state/state.h"

/* The scanner sets `trace`. A table fills in whatever else its reader and its getters use. */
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

/* The current row of a scan. It starts zeroed, and is reused from track to track. */
struct tw_sql_row {
    const struct tw_sql_track *track;
    int64_t start_ns, end_ns;
    uint32_t owner; /* In a track with the rows of many threads. */
    struct tw_interval interval;
    const void *item;      /* The reader's own. */
    bool is_in_time_order; /* The scan will not come back to the events that it has passed. */

    struct tw_intervals intervals;
    struct {
        const struct tw_sql_track *track;
        int64_t least_ns;
    } sought; /* What `intervals` was last given. */
    struct tw_event_cursor events;
    void *cursor;        /* For other readers: `cursor_bytes`, zeroed at first. */
    struct tw_json text; /* Room for the text of one cell. */
    /* A getter may set it to a number that, in its column, always stands for the text it gives. */
    uint64_t text_key;
    struct tw_error err; /* Readers and getters fail by setting it. */
};

/* The rows that a scan wants from a track. A reader may give others too. */
struct tw_sql_window {
    struct tw_range starts;
    int64_t least_end_ns, least_ns;
    /* If a column's `locate` has chosen the track: that column, and the value asked for. */
    const struct tw_sql_column *located_by;
    int64_t located;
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
    bool skips_short; /* It uses the window's `least_ns`, so users are told that `dur` is a key. */
    /* A row is all in its `interval`. The scanner can then put rows aside, to sort them by time. */
    bool gives_intervals;
};

/* What a column's values are. Any may also be null. Exports rely on it, so it must hold for every
 * trace. */
enum tw_sql_type {
    TW_SQL_INTEGER,
    TW_SQL_REAL,
    TW_SQL_NUMBER, /* An integer or a real, row by row. */
    TW_SQL_TEXT,
    TW_SQL_JSON, /* Text that is valid JSON. */
    TW_SQL_ID,   /* An integer, or text in traces that name their threads and processes so. */
    TW_SQL_ANY,
    TW_SQL_TYPE_COUNT
};

/* How the scanner can use a constraint on the column to read less. */
enum tw_sql_pushdown {
    TW_SQL_PLAIN, /* It cannot. */
    TW_SQL_START, /* The row's times. These three need no getter. */
    TW_SQL_DURATION,
    TW_SQL_END,
    TW_SQL_KEY,     /* The same all along a track, and a value picks few tracks: a thread. */
    TW_SQL_GROUP,   /* The same all along a track, but a value picks many: a depth. */
    TW_SQL_LABEL,   /* Differs from row to row, and is often looked for: a name. */
    TW_SQL_LOCATED, /* An integer that tells where its rows are, through `locate`: an id. */
};

/* Where the rows with one value can be: they start within `starts`, in some adjacent tracks. */
struct tw_sql_place {
    size_t first_track, track_count;
    struct tw_range starts;
};

struct tw_sql_column {
    const char *name;
    enum tw_sql_type type;
    enum tw_sql_pushdown pushdown;
    /* Text need only last until the next call. For a key or a group, only `row->track` is set. */
    struct tw_cell (*get)(struct tw_sql_row *row);
    const char *description; /* Sentences for users, with `backticks` around names and values. */
    const char *unit;        /* Such as "ns" or "bytes", or NULL. */
    bool is_hidden;          /* `select *` leaves it out: for what is costly to get. */
    bool is_lasting;   /* Its text stays where it is for good, so the address can stand for it. */
    bool is_of_value;  /* It follows from the track and `interval.value` alone. */
    bool reads_events; /* It looks the row up in the event store, which is fastest in time order. */
    /* For a JSON object of fields: finds one without writing the rest. False if there is none. */
    bool (*find_field)(struct tw_sql_row *row, struct tw_str name, struct tw_field *field);
    /* Optional: tells `take` how many of the track's rows that start in a range have each value,
     * without reading them. It stops if that gives false. */
    bool (*count_values)(struct tw_sql_row *row, struct tw_range starts,
                         bool (*take)(void *context, struct tw_cell value, int64_t rows),
                         void *context);
    bool (*has_counts)(struct tw_sql_trace *trace); /* Whether that works for this trace. */
    /* Fills in the zeroed `place`, or leaves it if no row has the value. */
    bool (*locate)(const tw_sql_tracks *tracks, int64_t value, struct tw_sql_place *place,
                   struct tw_error *err);
};

struct tw_sql_table {
    const char *name;
    const char *description;             /* "One row for each ..." */
    const struct tw_sql_column *columns; /* Ends with one that has no name. */
    bool (*list)(struct tw_sql_trace *trace, tw_sql_tracks *tracks, struct tw_error *err);
    const struct tw_sql_reader *reader; /* Without one, each track is one row. */
    bool
        has_many_tracks; /* Set it if a trace has several tracks, but no column tells them apart. */
};

/* A hidden copy of `end_ts`. "ts + dur" in a query is overwritten with this name, so that the sum
 * can be pushed down; it must be no longer than "ts+dur". */
#define TW_SQL_SUM_COLUMN "_end"

enum { TW_SQL_MAX_COLUMNS = 32 };
