/* Finds the rows of a table that may pass some tests, reading as little as it can. */
#pragma once

#include "analyses/common/tables/table.h"
#include "analyses/query/sql/child/lookup.h"
#include "analyses/query/sql/child/match.h"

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

enum { TW_SQL_MAX_TESTS = 16 };

/* What tells a row from all others of its table, whichever scan finds it. */
struct tw_sql_identity {
    int64_t track, start_ns, end_ns, owner, twins_before;
};

/* Start with only `relation` set. It can be started again any number of times. */
struct tw_sql_scan {
    struct tw_sql_relation *relation;
    struct tw_sql_test tests[TW_SQL_MAX_TESTS]; /* The caller's, before each start. */
    unsigned test_count;
    struct tw_sql_row row; /* Failures are in `row.err`. */
    struct tw_sql_identity identity;

    const struct tw_sql_stretch *stretches; /* To visit; if NULL, whole tracks are. */
    size_t visited, visit_count;
    struct tw_range located_starts;
    bool is_in_track;
    struct tw_sql_window window; /* On the track in hand. */
};

TW_NODISCARD bool tw_sql_scan_start(struct tw_sql_scan *scan);
enum tw_step tw_sql_scan_next(struct tw_sql_scan *scan);

/* Of the row in hand, in the experiment's time. */
struct tw_cell tw_sql_scan_cell(struct tw_sql_scan *scan, unsigned column);

static inline bool tw_sql_is_of_track(enum tw_sql_pushdown pushdown)
{
    return pushdown == TW_SQL_KEY || pushdown == TW_SQL_GROUP;
}
