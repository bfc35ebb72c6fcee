/* The clauses of one SELECT, and the tables and columns that it names. It need not report mistakes,
 * since SQLite has accepted the statement. What it does not understand is left as it was written.
 */
#pragma once

#include "analyses/query/sql/child/custom.h"
#include "analyses/query/sql/child/tokens.h"

/* A table or a subquery after FROM. */
struct tw_sql_source {
    size_t at;
    struct tw_str name; /* Its alias, if it `has_alias`. */
    bool has_alias;
    bool is_optional;                 /* It follows LEFT JOIN. */
    struct tw_sql_relation *relation; /* NULL unless it is one of our tables. */
    struct tw_sql_custom custom;      /* Zeroed until a rewrite needs it. */
};

enum { TW_SQL_MAX_SOURCES = 16 };

enum tw_sql_clause {
    TW_SQL_RESULTS,
    TW_SQL_FROM,
    TW_SQL_WHERE,
    TW_SQL_GROUP_BY,
    TW_SQL_HAVING,
    TW_SQL_ORDER_BY,
    TW_SQL_LIMIT,
    TW_SQL_CLAUSES
};

struct tw_sql_select {
    const tw_sql_tokens *tokens;
    struct tw_sql_phrase whole;
    /* Without their keywords. A part of a compound has no ORDER BY or LIMIT of its own. */
    struct tw_sql_phrase clauses[TW_SQL_CLAUSES];
    bool is_distinct;
    struct tw_sql_source sources[TW_SQL_MAX_SOURCES];
    size_t source_count; /* 0 if they were not understood. */
};

/* Reads the one whose keyword is at `at`. */
void tw_sql_select_read(struct tw_sql_select *select, const tw_sql_tokens *tokens, size_t at);

static inline bool tw_sql_has_clause(const struct tw_sql_select *select, enum tw_sql_clause clause)
{
    return select->clauses[clause].first < select->clauses[clause].end;
}

/* Whether any of `words` is in it, outside its subqueries. */
bool tw_sql_select_has(const struct tw_sql_select *select, const char *words);

/* A column of one of the select's own tables, as it is named in the text. */
struct tw_sql_reference {
    struct tw_sql_source *source; /* NULL if the text names none for certain. */
    unsigned column;
    const struct tw_sql_column *described;
    struct tw_sql_phrase phrase;
};

struct tw_sql_reference tw_sql_reference_at(struct tw_sql_select *select, size_t at);

/* The same, if it is all of the phrase. */
struct tw_sql_reference tw_sql_reference_in(struct tw_sql_select *select,
                                            struct tw_sql_phrase phrase);

/* Whether an aggregate function is called at `at`, and not as a window function. */
bool tw_sql_is_aggregate(const tw_sql_tokens *tokens, size_t at);

/* Those of the function called at `at`. */
static inline struct tw_sql_phrase tw_sql_arguments(const tw_sql_tokens *tokens, size_t at)
{
    return (struct tw_sql_phrase){ at + 2, tokens->items[at + 1].next - 1 };
}
