/* Over groups of N equal rows, an aggregate changes in one of three ways:
 *
 *     sum(dur)           takes the scan's own sum of that column;
 *     sum(dur > 5)       counts its argument N times;
 *     max(name)          not at all, like any with DISTINCT. */
#include "analyses/query/sql/child/rewriter.h"

struct call {
    size_t at;
    struct tw_sql_phrase arguments;
    struct tw_sql_reference measure; /* The first argument, if a scan can aggregate that itself. */
};

static struct call call_at(struct tw_sql_select *select, size_t at)
{
    struct call call = { at, tw_sql_arguments(select->tokens, at) };
    struct tw_sql_reference first = tw_sql_reference_in(
        select, (struct tw_sql_phrase){ call.arguments.first,
                                        tw_sql_find_outer(select->tokens, call.arguments, ",") });

    if (first.source && first.described->type == TW_SQL_INTEGER)
        call.measure = first;
    return call;
}

static bool can_group(const struct tw_sql_source *source)
{
    return source && source->relation && source->relation->table->reader && !source->is_optional;
}

/* The table whose column is summed, or else the first large one. */
static struct tw_sql_source *choose_source(struct tw_sql_select *select)
{
    for (size_t at = select->whole.first; at < select->whole.end;
         at = tw_sql_next_own(select->tokens, at)) {
        if (tw_sql_is_aggregate(select->tokens, at) &&
            can_group(call_at(select, at).measure.source))
            return call_at(select, at).measure.source;
    }
    for (size_t i = 0; i < select->source_count; i++) {
        if (can_group(&select->sources[i]))
            return &select->sources[i];
    }
    return NULL;
}

static bool can_merge(const tw_sql_tokens *tokens, const struct call *call,
                      const struct tw_sql_source *source)
{
    if (tw_sql_token_is(tokens, call->at, "median percentile"))
        return call->measure.source == source;
    return tw_sql_token_is(tokens, call->at, "count sum total avg min max") &&
           !tw_sql_token_is(tokens, call->arguments.first, "all");
}

/* A scan works out its groups' columns for every row, also for those that WHERE would drop first.
 * That is too slow for the whole of `fields`. */
static bool reads_whole_json(const struct tw_sql_rewriter *rewriter, struct tw_sql_select *select,
                             const struct tw_sql_source *source, size_t at)
{
    struct tw_sql_reference found = tw_sql_reference_at(select, at);

    return found.source == source && found.described->type == TW_SQL_JSON &&
           !tw_sql_is_replaced(rewriter, at);
}

/* Whether the select cannot tell groups from rows, and would not have stopped after a few. */
static bool gains_by_groups(const struct tw_sql_rewriter *rewriter, struct tw_sql_select *select,
                            const struct tw_sql_source *source)
{
    const tw_sql_tokens *tokens = select->tokens;
    size_t aggregates = 0;
    bool wants_first_start = false;

    for (size_t at = select->whole.first; at < select->whole.end;
         at = tw_sql_next_own(tokens, at)) {
        if (reads_whole_json(rewriter, select, source, at))
            return false;
        if (!tw_sql_is_aggregate(tokens, at))
            continue;
        struct call call = call_at(select, at);

        if (!can_merge(tokens, &call, source))
            return false;
        wants_first_start =
            !aggregates++ && tw_sql_token_is(tokens, at, "min") && call.measure.source &&
            call.measure.described->pushdown == TW_SQL_START &&
            tw_sql_has_time_order(source->relation) && source->relation->traces->count == 1;
    }
    if (aggregates || tw_sql_has_clause(select, TW_SQL_GROUP_BY))
        return !wants_first_start || tw_sql_has_clause(select, TW_SQL_GROUP_BY);
    /* In EXISTS, SQLite drops the DISTINCT. */
    return select->is_distinct && !tw_sql_select_has(select, "over") &&
           !tw_sql_token_is(tokens, select->whole.first - 2, "exists") &&
           (!tw_sql_has_clause(select, TW_SQL_LIMIT) || tw_sql_has_clause(select, TW_SQL_ORDER_BY));
}

static struct tw_sql_added_name partial(struct tw_sql_rewriter *rewriter, const struct call *call,
                                        enum tw_sql_added_kind kind)
{
    return tw_sql_add_column(rewriter, call->measure.source,
                             (struct tw_sql_added){ kind, call->measure.column });
}

static void merge_measure(struct tw_sql_rewriter *rewriter, const struct call *call)
{
    static const struct {
        const char *names, *merging;
        enum tw_sql_added_kind kind;
    } forms[] = {
        { "sum", "sum(", TW_SQL_SUM },
        { "total", "total(", TW_SQL_TOTAL },
        { "min", "min(", TW_SQL_MIN },
        { "max", "max(", TW_SQL_MAX },
        { "count", "_count(1,", TW_SQL_COUNT },
        { "median percentile", "_percentile(", TW_SQL_VALUES },
    };
    struct tw_sql_phrase head = { call->at, call->measure.phrase.end };

    for (size_t i = 0; i < TW_ARRAY_LEN(forms); i++) {
        if (tw_sql_token_is(&rewriter->tokens, call->at, forms[i].names))
            tw_sql_replace(rewriter, head, "%s%s", forms[i].merging,
                           partial(rewriter, call, forms[i].kind).text);
    }
    if (tw_sql_token_is(&rewriter->tokens, call->at, "avg"))
        tw_sql_replace(rewriter, head, "_avg(%s,%s", partial(rewriter, call, TW_SQL_TOTAL).text,
                       partial(rewriter, call, TW_SQL_COUNT).text);
}

static void weigh(struct tw_sql_rewriter *rewriter, const struct call *call,
                  struct tw_sql_source *source)
{
    const tw_sql_tokens *tokens = &rewriter->tokens;
    const struct tw_sql_added_name rows =
        tw_sql_add_column(rewriter, source, (struct tw_sql_added){ TW_SQL_ROW_COUNT });
    struct tw_sql_phrase head = { call->at, call->arguments.first };
    struct tw_sql_phrase tail = tw_sql_one_token(call->arguments.end);
    bool is_sum = tw_sql_token_is(tokens, call->at, "sum");

    if (tw_sql_token_is(tokens, call->arguments.first, "* )")) {
        tw_sql_replace(rewriter, (struct tw_sql_phrase){ head.first, tail.end }, "_count(1,%s)",
                       rows.text);
    } else if (tw_sql_token_is(tokens, call->at, "count")) {
        tw_sql_replace(rewriter, head, "_count(");
        tw_sql_replace(rewriter, tail, ",%s)", rows.text);
    } else if (tw_sql_token_is(tokens, call->at, "avg")) {
        tw_sql_replace(rewriter, head, "_avg(_times(");
        tw_sql_replace(rewriter, tail, ",%s,0),%s)", rows.text, rows.text);
    } else {
        tw_sql_replace(rewriter, head, "%s(_times(", is_sum ? "sum" : "total");
        tw_sql_replace(rewriter, tail, ",%s,%d))", rows.text, is_sum);
    }
}

struct tw_sql_source *tw_sql_rewrite_aggregates(struct tw_sql_rewriter *rewriter,
                                                struct tw_sql_select *select)
{
    const tw_sql_tokens *tokens = select->tokens;
    struct tw_sql_source *source = choose_source(select);

    if (!source || !gains_by_groups(rewriter, select, source))
        return NULL;
    tw_sql_customise(rewriter, source)->is_grouped = true;
    for (size_t at = select->whole.first; at < select->whole.end;
         at = tw_sql_next_own(tokens, at)) {
        if (!tw_sql_is_aggregate(tokens, at))
            continue;
        struct call call = call_at(select, at);

        if (call.measure.source == source)
            merge_measure(rewriter, &call);
        else if (!tw_sql_token_is(tokens, at, "min max") &&
                 !tw_sql_token_is(tokens, call.arguments.first, "distinct"))
            weigh(rewriter, &call, source);
    }
    return source;
}
