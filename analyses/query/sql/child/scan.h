/* Finds the rows of a table that may pass some tests, reading as little as it can. */
#pragma once

#include "analyses/common/tables/table.h"
#include "analyses/query/sql/child/lookup.h"
#include "analyses/query/sql/child/match.h"
#include "analyses/query/sql/child/time_order.h"

/* A table over the traces of an experiment. */
struct tw_sql_relation {
    const struct tw_sql_table *table;
    const tw_sql_traces *traces;
    uint64_t event_count; /* Stands for the number of rows, which is not known. */
    struct tw_sql_column columns[TW_SQL_MAX_COLUMNS];
    unsigned column_count;

    bool is_listed;
    tw_sql_tracks tracks;
    struct tw_sql_lookup lookups[TW_SQL_MAX_COLUMNS];
};

/* `relation` must be zeroed. It reads nothing yet. */
void tw_sql_relation_init(struct tw_sql_relation *relation, const struct tw_sql_table *table,
                          const tw_sql_traces *traces);

/* Whether a trace can have several tracks. */
bool tw_sql_has_many_tracks(const struct tw_sql_relation *relation);

/* Whether a scan that is `in_time_order` gives the rows of each trace by their starts. */
bool tw_sql_has_time_order(const struct tw_sql_relation *relation);

enum { TW_SQL_MAX_TESTS = 16, TW_SQL_MAX_BOUNDS = 8 };

/* Unlike a test it is exact: only rows pass whose integer in the column lies within it. */
struct tw_sql_bound {
    unsigned column;
    int64_t least, most;
};

/* What tells a row from all others of its table, whichever scan finds it. */
struct tw_sql_identity {
    int64_t track, start_ns, end_ns, owner, twins_before;
};

/* Start with only `relation` set. It can be started again any number of times. */
struct tw_sql_scan {
    struct tw_sql_relation *relation;
    /* These are the caller's, before each start. */
    struct tw_sql_test tests[TW_SQL_MAX_TESTS];
    struct tw_sql_bound bounds[TW_SQL_MAX_BOUNDS];
    unsigned test_count, bound_count;
    bool in_time_order; /* Otherwise it goes track by track. */

    struct tw_sql_row row; /* Failures are in `row.err`. */
    struct tw_sql_identity identity;

    const struct tw_sql_stretch *stretches; /* To visit; if NULL, whole tracks are. */
    size_t visited, visit_count;
    struct tw_range located_starts;
    bool is_in_track;
    struct tw_sql_window window; /* On the track in hand. */
    int64_t next_start_ns;       /* Of the row past the window, once it is left; or INT64_MAX. */
    struct tw_sql_time_order order;
};

TW_NODISCARD bool tw_sql_scan_start(struct tw_sql_scan *scan);
enum tw_step tw_sql_scan_next(struct tw_sql_scan *scan);

/* Sets a column's bound, also during a scan. There must be room, if the column has none yet. */
void tw_sql_scan_narrow(struct tw_sql_scan *scan, struct tw_sql_bound bound);

/* The steps of tw_sql_scan_next(), for those who take them in another order. The first gives what
 * is left to visit, one by one. The second is false if that has no wanted row, or on failure. */
bool tw_sql_scan_next_stretch(struct tw_sql_scan *scan, struct tw_sql_stretch *stretch);
bool tw_sql_scan_enter(struct tw_sql_scan *scan, const struct tw_sql_stretch *stretch);
bool tw_sql_scan_next_in_track(struct tw_sql_scan *scan);

/* The value of a column that has no getter. */
static inline int64_t tw_sql_pick_time(const struct tw_sql_column *column, int64_t start_ns,
                                       int64_t end_ns)
{
    return column->pushdown == TW_SQL_START ? start_ns
           : column->pushdown == TW_SQL_END ? end_ns
                                            : end_ns - start_ns;
}

/* Of the row in hand, in the experiment's time. */
static inline struct tw_cell tw_sql_scan_cell(struct tw_sql_scan *scan, unsigned column)
{
    const struct tw_sql_column *described = &scan->relation->columns[column];
    struct tw_sql_row *row = &scan->row;

    if (described->get)
        return described->get(row);
    int64_t start_ns = tw_sql_time(row->track->trace, row->start_ns);
    int64_t end_ns = tw_sql_time(row->track->trace, row->end_ns);

    return tw_cell_integer(tw_sql_pick_time(described, start_ns, end_ns));
}

static inline bool tw_sql_is_of_track(enum tw_sql_pushdown pushdown)
{
    return pushdown == TW_SQL_KEY || pushdown == TW_SQL_GROUP;
}
