#include "analyses/query/sql/child/rewriter.h"

/* Neither side may bind more tightly than the division, and no function may be called. */
#define BEFORE "select distinct by where having and or when then else ( , + - < <= > >= = == != <>"
#define NOT_BEFORE "* / % | ~ -> ->>"
#define NOT_AFTER ". | -> ->> collate"

/* Reads `time` or `(time - origin)` at `at`. */
static struct tw_sql_reference read_dividend(struct tw_sql_select *select, size_t at,
                                             struct tw_sql_phrase *origin)
{
    const tw_sql_tokens *tokens = select->tokens;

    if (!tw_sql_token_is(tokens, at, "("))
        return tw_sql_reference_at(select, at);
    struct tw_sql_reference time = tw_sql_reference_at(select, at + 1);

    *origin = (struct tw_sql_phrase){ time.phrase.end + 1, tokens->items[at].next - 1 };
    if (!time.source || !tw_sql_token_is(tokens, time.phrase.end, "-") ||
        tokens->items[origin->first].next != origin->end)
        return (struct tw_sql_reference){ 0 };
    time.phrase = (struct tw_sql_phrase){ at, origin->end + 1 };
    return time;
}

/* An offset can move times so far that subtracting from them would overflow. */
static bool has_valid_times(const tw_sql_traces *traces)
{
    for (const struct tw_sql_trace *trace = traces->items; trace < traces->items + traces->count;
         trace++) {
        if (!tw_time_is_valid(tw_sql_time(trace, trace->span.start_ns)) ||
            !tw_time_is_valid(tw_sql_time(trace, trace->span.end_ns)))
            return false;
    }
    return true;
}

void tw_sql_rewrite_buckets(struct tw_sql_rewriter *rewriter, struct tw_sql_select *select,
                            struct tw_sql_source *source)
{
    const tw_sql_tokens *tokens = select->tokens;

    if (!has_valid_times(source->relation->traces))
        return;
    for (size_t at = select->whole.first; at < select->whole.end;
         at = tw_sql_next_own(tokens, at)) {
        if (tw_sql_is_replaced(rewriter, at) || !tw_sql_token_is(tokens, at - 1, BEFORE) ||
            tw_sql_follows(tokens, at, NOT_BEFORE))
            continue;
        struct tw_sql_phrase written = { 0 };
        struct tw_sql_reference time = read_dividend(select, at, &written);
        struct tw_sql_added bucket = { TW_SQL_BUCKET, time.column };
        struct tw_cell origin = tw_cell_integer(0);
        size_t sign = time.phrase.end;

        if (time.source != source || time.described->get || !tw_sql_token_is(tokens, sign, "/") ||
            !tw_str_to_int(tw_sql_token_at(tokens, sign + 1), &bucket.width) || !bucket.width ||
            tw_sql_token_is(tokens, sign + 2, NOT_AFTER) ||
            (written.end && !tw_sql_evaluate(rewriter, written, &origin)) ||
            origin.type != TW_CELL_INTEGER ||
            (written.end && time.described->pushdown == TW_SQL_DURATION))
            continue;
        bucket.origin = origin.integer;
        /* The sign keeps it from being compared as a column is. */
        tw_sql_replace(rewriter, (struct tw_sql_phrase){ at, sign + 2 }, "(+%s)",
                       tw_sql_add_column(rewriter, source, bucket).text);
    }
}
