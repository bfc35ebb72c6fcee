#include "analyses/query/sql/child/rewriter.h"

enum { MOST_TOP_ROWS = 1000000 };

/* The limit plus any offset, if both are plain numbers; or 0. */
static size_t rows_kept(const struct tw_sql_select *select)
{
    struct tw_sql_phrase limit = select->clauses[TW_SQL_LIMIT];
    int64_t rows, more = 0;
    bool has_two = limit.end - limit.first == 3 &&
                   tw_sql_token_is(select->tokens, limit.first + 1, "offset ,");

    if ((limit.end - limit.first != 1 && !has_two) ||
        !tw_str_to_int(tw_sql_token_at(select->tokens, limit.first), &rows) ||
        (has_two && !tw_str_to_int(tw_sql_token_at(select->tokens, limit.end - 1), &more)))
        return 0;
    return rows <= MOST_TOP_ROWS && more <= MOST_TOP_ROWS ? (size_t)(rows + more) : 0;
}

static bool gives_each_row(const struct tw_sql_select *select)
{
    for (size_t at = select->whole.first; at < select->whole.end;
         at = tw_sql_next_own(select->tokens, at)) {
        if (tw_sql_is_aggregate(select->tokens, at))
            return false;
    }
    return !select->is_distinct && !tw_sql_has_clause(select, TW_SQL_GROUP_BY) &&
           !tw_sql_select_has(select, "over");
}

/* In ORDER BY, a lone name is first looked for among the results, also those that `*` stands for.
 */
static bool may_name_result(struct tw_sql_select *select, const struct tw_sql_reference *key)
{
    const tw_sql_tokens *tokens = select->tokens;

    if (key->phrase.end - key->phrase.first > 1)
        return false;
    for (size_t i = 0; i < select->source_count; i++) {
        if (!select->sources[i].relation)
            return true;
    }
    for (struct tw_sql_phrase rest = select->clauses[TW_SQL_RESULTS]; rest.first < rest.end;) {
        struct tw_sql_phrase result = { rest.first, tw_sql_find_outer(tokens, rest, ",") };

        if ((*tw_sql_token_at(tokens, result.end - 1).data == '\'' ||
             tw_sql_is_same(tw_sql_name_at(tokens, result.end - 1),
                            tw_str_of(key->described->name))) &&
            !tw_sql_reference_in(select, result).source && result.end - result.first > 1 &&
            !tw_sql_token_is(tokens, result.end - 2, "-> ->>"))
            return true;
        rest.first = result.end + 1;
    }
    return false;
}

void tw_sql_rewrite_limit(struct tw_sql_rewriter *rewriter, struct tw_sql_select *select)
{
    const tw_sql_tokens *tokens = select->tokens;
    struct tw_sql_phrase order = select->clauses[TW_SQL_ORDER_BY];
    size_t rows = rows_kept(select);

    if (!rows || !tw_sql_has_clause(select, TW_SQL_ORDER_BY) || !gives_each_row(select))
        return;
    size_t end = tw_sql_find_outer(tokens, order, ",");
    bool is_descending = tw_sql_token_is(tokens, end - 1, "desc");
    struct tw_sql_reference key = tw_sql_reference_in(
        select,
        (struct tw_sql_phrase){ order.first, end - tw_sql_token_is(tokens, end - 1, "asc desc") });

    if (!key.source || key.source->is_optional || key.described->type != TW_SQL_INTEGER ||
        tw_sql_is_of_track(key.described->pushdown) || may_name_result(select, &key))
        return;
    const struct tw_sql_relation *relation = key.source->relation;

    /* Nulls would come first, and bounds drop them. Times are never null. */
    if (!is_descending && key.described->get)
        return;
    /* The table gives that order itself. */
    if (!is_descending && key.described->pushdown == TW_SQL_START && end == order.end &&
        relation->traces->count == 1 && tw_sql_has_time_order(relation))
        return;
    tw_sql_replace(
        rewriter, key.phrase, "%s",
        tw_sql_add_column(rewriter, key.source, (struct tw_sql_added){ TW_SQL_TOP_KEY, key.column })
            .text);
    key.source->custom.top_rows = rows;
    key.source->custom.is_descending = is_descending;
}
