/* Partial aggregation. SQLite groups by sorting, which costs far more for each row than reading it.
 * So a scan first merges the rows that are equal in every column that the statement reads outside
 * its aggregates, and SQLite filters, joins and groups the few that are left.
 *
 * Equal rows need not all meet in one group. So when memory is full, the groups are given out and
 * forgotten. */
#pragma once

#include "analyses/query/sql/child/custom.h"

/* A column of the key. */
struct tw_sql_key_part {
    unsigned column;                       /* In the custom scan. */
    const struct tw_sql_column *described; /* The table's own that it is, or comes from. */
    const struct tw_str *field;            /* Of a TW_SQL_ONE_FIELD, or NULL. */
    const struct tw_sql_added *bucket;     /* Or NULL. */
};

/* A column that is aggregated. */
struct tw_sql_measure {
    unsigned column;
    bool keeps_values;
};

enum {
    TW_SQL_MAX_CUSTOM_COLUMNS = TW_SQL_MAX_COLUMNS + 1 + TW_SQL_MAX_ADDED,
    TW_SQL_KNOWN_GROUPS = 1024
};

/* Zeroed, it is ready for tw_sql_groups_start(). */
struct tw_sql_groups {
    const struct tw_sql_custom *custom;
    struct tw_sql_scan *scan;
    struct tw_sql_key_part parts[TW_SQL_MAX_CUSTOM_COLUMNS]; /* Those of the track come first. */
    struct tw_sql_measure measures[TW_SQL_MAX_ADDED];
    unsigned part_count, track_part_count, measure_count;

    struct tw_names keys; /* A group's number is its key's. */
    TW_ARRAY(int64_t) row_counts;
    TW_ARRAY(struct tw_sql_aggregate) aggregates; /* By group, and then by measure. */
    size_t value_count;
    bool is_scanned;

    struct tw_buffer key;
    const struct tw_sql_track *track; /* Whose parts begin `key`. */
    size_t track_key_bytes;

    /* If the key follows from the track and the interval's value: some groups that were found so.
     */
    bool is_by_value;
    uint64_t round; /* Counts the changes of track, and the times that groups were forgotten. */
    struct tw_sql_known_group {
        uint64_t round;
        tw_name value;
        uint32_t group;
    } known[TW_SQL_KNOWN_GROUPS];

    size_t given, in_hand;
    struct tw_sql_key_value {
        bool is_there;
        union {
            struct tw_cell cell;
            struct tw_field field;
        };
    } values[TW_SQL_MAX_CUSTOM_COLUMNS]; /* The key in hand, by column. */
};

/* For a scan that has just been started. `used` has a bit for each of the table's own columns that
 * the statement reads. Failures of all three are in the scan's `row.err`. */
void tw_sql_groups_start(struct tw_sql_groups *groups, const struct tw_sql_custom *custom,
                         struct tw_sql_scan *scan, uint32_t used);
bool tw_sql_groups_next(struct tw_sql_groups *groups);
struct tw_cell tw_sql_groups_cell(struct tw_sql_groups *groups, unsigned column);
