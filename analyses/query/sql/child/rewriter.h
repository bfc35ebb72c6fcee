/* What the rewrites share. Each looks at one SELECT, and notes its changes to the text. */
#pragma once

#include "analyses/query/sql/child/rewrite.h"
#include "analyses/query/sql/child/select.h"

struct tw_sql_rewriter {
    sqlite3 *db;
    struct tw_sql_guard *guard;
    tw_sql_tokens tokens;
    TW_ARRAY(struct tw_sql_change) changes; /* By token. */
    struct tw_names texts;                  /* Of the changes. */
    bool has_with, may_group, has_grouped;
    bool has_failed; /* A limit was met. The statement then stays as it is. */
};

static inline struct tw_sql_phrase tw_sql_one_token(size_t at)
{
    return (struct tw_sql_phrase){ at, at + 1 };
}

/* Any change inside the phrase is dropped with it. */
void tw_sql_replace(struct tw_sql_rewriter *rewriter, struct tw_sql_phrase phrase,
                    const char *format, ...) TW_PRINTF(3, 4);
bool tw_sql_is_replaced(const struct tw_sql_rewriter *rewriter, size_t at);

/* The custom scan that will stand in for the source, which must be one of our tables. */
struct tw_sql_custom *tw_sql_customise(struct tw_sql_rewriter *rewriter,
                                       struct tw_sql_source *source);

struct tw_sql_added_name {
    char text[32];
};

/* Adds a column to that scan, unless it has it. */
struct tw_sql_added_name tw_sql_add_column(struct tw_sql_rewriter *rewriter,
                                           struct tw_sql_source *source, struct tw_sql_added added);

/* constants.c: false unless the phrase is a number that is the same for every row, and well inside
 * the range of int64_t. It may have a subquery, but no operator that binds less tightly than `+`.
 */
bool tw_sql_evaluate(struct tw_sql_rewriter *rewriter, struct tw_sql_phrase phrase,
                     struct tw_cell *number);

/* rewrite_fields.c: `fields ->> 'x'` and its like get an object with only that member. */
void tw_sql_rewrite_fields(struct tw_sql_rewriter *rewriter, struct tw_sql_select *select);

/* rewrite_aggregates.c: one of its tables gives groups (groups.h), which the aggregates merge.
 * Returns that table, or NULL. */
struct tw_sql_source *tw_sql_rewrite_aggregates(struct tw_sql_rewriter *rewriter,
                                                struct tw_sql_select *select);

/* rewrite_bounds.c: conditions such as `dur > 1e6` move from WHERE into the scan, so that their
 * columns need not part its groups. */
void tw_sql_rewrite_bounds(struct tw_sql_rewriter *rewriter, struct tw_sql_select *select,
                           struct tw_sql_source *source);

/* rewrite_buckets.c: the same for `ts / 1000` and `(ts - 5) / 1000`. */
void tw_sql_rewrite_buckets(struct tw_sql_rewriter *rewriter, struct tw_sql_select *select,
                            struct tw_sql_source *source);

/* rewrite_limit.c: see top.h. */
void tw_sql_rewrite_limit(struct tw_sql_rewriter *rewriter, struct tw_sql_select *select);
