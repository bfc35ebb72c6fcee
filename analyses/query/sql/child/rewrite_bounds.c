#include "analyses/query/sql/child/rewriter.h"

#define COMPARISONS "< <= > >= = == between"

static int operation_of(struct tw_str comparison, bool is_mirrored)
{
    bool is_strict = comparison.size == 1;

    if (*comparison.data == '=')
        return SQLITE_INDEX_CONSTRAINT_EQ;
    if ((*comparison.data == '<') != is_mirrored)
        return is_strict ? SQLITE_INDEX_CONSTRAINT_LT : SQLITE_INDEX_CONSTRAINT_LE;
    return is_strict ? SQLITE_INDEX_CONSTRAINT_GT : SQLITE_INDEX_CONSTRAINT_GE;
}

static bool narrow(struct tw_sql_rewriter *rewriter, struct tw_sql_bound *bound, int operation,
                   struct tw_sql_phrase phrase)
{
    struct tw_sql_test test = { bound->column, operation };

    if (!tw_sql_evaluate(rewriter, phrase, &test.value))
        return false;
    tw_sql_narrow(&test, 0, &bound->least, &bound->most);
    return true;
}

/* The other kinds of column have few values, or are found faster through SQLite's constraints. */
static bool can_bound(const struct tw_sql_column *column)
{
    return !column->get || (column->type == TW_SQL_INTEGER && column->pushdown == TW_SQL_PLAIN);
}

static void take_condition(struct tw_sql_rewriter *rewriter, struct tw_sql_select *select,
                           struct tw_sql_source *source, struct tw_sql_phrase condition)
{
    const tw_sql_tokens *tokens = select->tokens;
    size_t sign = tw_sql_find_outer(tokens, condition, COMPARISONS);
    struct tw_sql_phrase left = { condition.first, sign }, right = { sign + 1, condition.end };
    bool is_mirrored = !tw_sql_reference_in(select, left).source;
    struct tw_sql_reference column = tw_sql_reference_in(select, is_mirrored ? right : left);
    struct tw_sql_bound bound = { column.column, INT64_MIN, INT64_MAX };
    struct tw_sql_custom *custom = &source->custom;
    bool is_taken;

    if (sign == condition.end || column.source != source || !can_bound(column.described) ||
        custom->bound_count == TW_SQL_MAX_BOUNDS)
        return;
    if (tw_sql_token_is(tokens, sign, "between")) {
        size_t middle = tw_sql_find_outer(tokens, right, "and");

        is_taken = narrow(rewriter, &bound, SQLITE_INDEX_CONSTRAINT_GE,
                          (struct tw_sql_phrase){ right.first, middle }) &&
                   narrow(rewriter, &bound, SQLITE_INDEX_CONSTRAINT_LE,
                          (struct tw_sql_phrase){ middle + 1, right.end });
    } else {
        is_taken = narrow(rewriter, &bound, operation_of(tokens->items[sign].text, is_mirrored),
                          is_mirrored ? left : right);
    }
    if (!is_taken)
        return;
    custom->bounds[custom->bound_count++] = bound;
    tw_sql_replace(rewriter, condition, "1");
}

void tw_sql_rewrite_bounds(struct tw_sql_rewriter *rewriter, struct tw_sql_select *select,
                           struct tw_sql_source *source)
{
    const tw_sql_tokens *tokens = select->tokens;
    struct tw_sql_phrase rest = select->clauses[TW_SQL_WHERE];

    /* With either of these, an AND need not part two conditions that must both hold. */
    if (tw_sql_find_outer(tokens, rest, "or case") < rest.end)
        return;
    for (size_t at = rest.first, betweens = 0; rest.first < rest.end; at = tokens->items[at].next) {
        if (at < rest.end && (betweens || !tw_sql_token_is(tokens, at, "and"))) {
            betweens += tw_sql_token_is(tokens, at, "between");
            betweens -= tw_sql_token_is(tokens, at, "and");
            continue;
        }
        take_condition(rewriter, select, source, (struct tw_sql_phrase){ rest.first, at });
        if (at == rest.end)
            break;
        rest.first = at + 1;
    }
}
