#include <stdarg.h>
#include <stdio.h>

#include "analyses/query/sql/child/module.h"
#include "analyses/query/sql/child/overlap.h"
#include "analyses/query/sql/child/rewriter.h"

/* Some checks go over the whole statement for each of its tables. */
enum { MOST_TOKENS = 20000 };

struct tw_sql_change {
    bool is_dropped;
    tw_name text; /* Stands in its place. */
};

void tw_sql_replace(struct tw_sql_rewriter *rewriter, struct tw_sql_phrase phrase,
                    const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    char *text = sqlite3_vmprintf(format, arguments);
    va_end(arguments);
    for (size_t at = phrase.first; at < phrase.end; at++)
        rewriter->changes.items[at] = (struct tw_sql_change){ true };
    tw_name name = text ? tw_names_intern(&rewriter->texts, tw_str_of(text)) : TW_NO_NAME;

    rewriter->changes.items[phrase.first].text = name;
    rewriter->has_failed |= !name;
    sqlite3_free(text);
}

bool tw_sql_is_replaced(const struct tw_sql_rewriter *rewriter, size_t at)
{
    return rewriter->changes.items[at].is_dropped;
}

struct tw_sql_custom *tw_sql_customise(struct tw_sql_rewriter *rewriter,
                                       struct tw_sql_source *source)
{
    static unsigned count;

    if (source->custom.relation)
        return &source->custom;
    source->custom = (struct tw_sql_custom){ source->relation, ++count };
    tw_sql_replace(rewriter, tw_sql_one_token(source->at), TW_SQL_CUSTOM_PREFIX "%u %s", count,
                   source->has_alias ? "" : source->relation->table->name);
    return &source->custom;
}

static bool is_same_column(const struct tw_sql_added *a, const struct tw_sql_added *b)
{
    return a->kind == b->kind && a->column == b->column && tw_str_equal(a->field, b->field) &&
           a->origin == b->origin && a->width == b->width;
}

struct tw_sql_added_name tw_sql_add_column(struct tw_sql_rewriter *rewriter,
                                           struct tw_sql_source *source, struct tw_sql_added added)
{
    struct tw_sql_custom *custom = tw_sql_customise(rewriter, source);
    struct tw_sql_added_name name;
    unsigned at = 0;

    while (at < custom->added_count && !is_same_column(&custom->added[at], &added))
        at++;
    if (at == TW_SQL_MAX_ADDED)
        rewriter->has_failed = true;
    else if (at == custom->added_count)
        custom->added[custom->added_count++] = added;
    snprintf(name.text, sizeof name.text, TW_SQL_CUSTOM_PREFIX "%u_%u", custom->number, at);
    return name;
}

/* Whether a compound's ORDER BY, after the part at `at`, repeats a result that a rewrite could
 * change. SQLite looks for it in one part after another, and would find it in another column. */
static bool orders_by_expression(const tw_sql_tokens *tokens, size_t at)
{
    struct tw_sql_phrase rest = { at, tokens->count };

    rest.end = tw_sql_find_outer(tokens, rest, ") limit");
    rest.first = tw_sql_find_outer(tokens, rest, "order");
    return tw_sql_phrase_has(tokens, rest, "( / -> ->>");
}

/* False for names that could come to mean something else: those like our own, and those that a
 * subquery's column gets from its text, such as "count(*)". A natural join uses those unwritten. */
static bool has_only_plain_names(const tw_sql_tokens *tokens)
{
    const struct tw_str prefix = TW_STR(TW_SQL_CUSTOM_PREFIX);
    bool has_subquery = false, names_expression = false;

    for (size_t at = 0; at < tokens->count; at++) {
        struct tw_str name = tw_sql_name_at(tokens, at);

        if (tw_sql_is_same((struct tw_str){ name.data, TW_MIN(name.size, prefix.size) }, prefix) ||
            tw_sql_is_same(name, TW_STR("_row")))
            return false;
        /* Functions are looked for without quotes. */
        if (name.size && name.size < tokens->items[at].text.size &&
            tw_sql_token_is(tokens, at + 1, "("))
            return false;
        if (tw_sql_token_is(tokens, at, "union intersect except") &&
            orders_by_expression(tokens, at))
            return false;
        has_subquery |= tw_sql_opens_subquery(tokens, at);
        names_expression |= tw_sql_token_is(tokens, at, "natural");
        names_expression |= !tw_sql_token_is(tokens, at - 1, "as") &&
                            (tw_str_find(name, TW_STR("(")) || tw_str_find(name, TW_STR("->")) ||
                             tw_str_find(name, TW_STR("/")));
    }
    return !(has_subquery && names_expression);
}

/* An aggregate belongs to the innermost select whose columns it names, or else to its own. */
static bool is_own_aggregate(struct tw_sql_select *select, size_t at)
{
    struct tw_sql_phrase arguments = tw_sql_arguments(select->tokens, at);
    bool has_name = tw_sql_token_is(select->tokens, arguments.end + 1, "filter");

    for (at = arguments.first; at < arguments.end; at = tw_sql_next_own(select->tokens, at)) {
        if (tw_sql_reference_at(select, at).source)
            return true;
        has_name |=
            tw_sql_name_at(select->tokens, at).size || tw_sql_opens_subquery(select->tokens, at);
    }
    return !has_name;
}

static bool has_only_own_aggregates(struct tw_sql_select *select)
{
    for (size_t at = select->whole.first; at < select->whole.end;
         at = tw_sql_next_own(select->tokens, at)) {
        if (tw_sql_is_aggregate(select->tokens, at) && !is_own_aggregate(select, at))
            return false;
    }
    return true;
}

/* Whether each aggregate that could belong to the select, from a subquery, is known not to. */
static bool borrows_no_aggregates(const struct tw_sql_select *select, struct tw_sql_select *scratch)
{
    static const enum tw_sql_clause clauses[] = { TW_SQL_RESULTS, TW_SQL_HAVING, TW_SQL_ORDER_BY };
    const tw_sql_tokens *tokens = select->tokens;

    for (size_t i = 0; i < TW_ARRAY_LEN(clauses); i++) {
        struct tw_sql_phrase clause = select->clauses[clauses[i]];

        for (size_t at = clause.first; at < clause.end; at++) {
            if (tw_sql_token_is(tokens, at, "values"))
                return false;
            if (!tw_sql_token_is(tokens, at, "select"))
                continue;
            tw_sql_select_read(scratch, tokens, at);
            if (!has_only_own_aggregates(scratch))
                return false;
        }
    }
    return true;
}

/* Whether every aggregate is known to belong to the select in which it is written. */
static bool knows_every_aggregate(const tw_sql_tokens *tokens, struct tw_sql_select selects[2])
{
    for (size_t at = 0; at < tokens->count; at++) {
        if (!tw_sql_token_is(tokens, at, "select"))
            continue;
        tw_sql_select_read(&selects[0], tokens, at);
        if (!borrows_no_aggregates(&selects[0], &selects[1]))
            return false;
    }
    return true;
}

static void rewrite_select(struct tw_sql_rewriter *rewriter, struct tw_sql_select *select,
                           bool knows_aggregates)
{
    tw_sql_rewrite_fields(rewriter, select);
    struct tw_sql_source *grouped = knows_aggregates && rewriter->may_group
                                        ? tw_sql_rewrite_aggregates(rewriter, select)
                                        : NULL;

    if (grouped) {
        tw_sql_rewrite_bounds(rewriter, select, grouped);
        tw_sql_rewrite_buckets(rewriter, select, grouped);
    } else if (knows_aggregates) {
        tw_sql_rewrite_limit(rewriter, select);
    }
    rewriter->has_grouped |= grouped != NULL;
    rewriter->guard->author = TW_SQL_MODULE;
    for (size_t i = 0; i < select->source_count && !rewriter->has_failed; i++) {
        if (select->sources[i].custom.relation)
            rewriter->has_failed =
                tw_sql_add_custom(rewriter->db, &select->sources[i].custom) != SQLITE_OK;
    }
    rewriter->guard->author = TW_SQL_USER;
}

/* The statement from the token `first` on, after `prefix`; or NULL. */
static sqlite3_stmt *prepare(struct tw_sql_rewriter *rewriter, const char *prefix, size_t first)
{
    const struct tw_sql_token *tokens = rewriter->tokens.items;
    sqlite3_str *text = sqlite3_str_new(rewriter->db);
    sqlite3_stmt *statement = NULL;

    sqlite3_str_appendall(text, prefix);
    for (size_t at = first; at < rewriter->tokens.count; at++) {
        const struct tw_sql_change *change = &rewriter->changes.items[at];
        const char *from = at > first ? tw_str_end(tokens[at - 1].text) : tokens[at].text.data;

        if (change->is_dropped)
            sqlite3_str_appendf(text, " %s ", tw_names_text(&rewriter->texts, change->text).data);
        else
            sqlite3_str_append(text, from, (int)(tw_str_end(tokens[at].text) - from));
    }
    rewriter->guard->author = TW_SQL_REWRITER;
    if (sqlite3_str_errcode(text) == SQLITE_OK)
        sqlite3_prepare_v2(rewriter->db, sqlite3_str_value(text), -1, &statement, NULL);
    sqlite3_free(sqlite3_str_finish(text));
    return statement;
}

/* SQLite may scan once for each side of an OR, and drop the rows that it has seen. Groups cannot be
 * told apart in that way. */
static bool may_scan_for_each_or(struct tw_sql_rewriter *rewriter)
{
    const tw_sql_tokens *tokens = &rewriter->tokens;
    const struct tw_sql_phrase all = { 0, tokens->count };

    if (!tw_sql_phrase_has(tokens, all, "or"))
        return false;
    sqlite3_stmt *plan = prepare(rewriter, "EXPLAIN QUERY PLAN ",
                                 tw_sql_find_outer(tokens, all, "with select values"));
    bool may = !plan;

    while (!may && sqlite3_step(plan) == SQLITE_ROW) {
        const char *step = (const char *)sqlite3_column_text(plan, 3);

        may = !step || strstr(step, "MULTI-INDEX OR");
    }
    sqlite3_finalize(plan);
    return may;
}

/* NULL if nothing was changed. `select` is room for two. */
static sqlite3_stmt *attempt(struct tw_sql_rewriter *rewriter, struct tw_sql_select *select)
{
    const tw_sql_tokens *tokens = &rewriter->tokens;
    bool knows_aggregates = knows_every_aggregate(tokens, select);

    tw_names_clear(&rewriter->texts);
    rewriter->changes.count = 0;
    rewriter->has_failed = !tw_array_extend(&rewriter->changes, tokens->count);
    for (size_t at = 0; at < tokens->count && !rewriter->has_failed; at++) {
        if (!tw_sql_token_is(tokens, at, "select") || tw_sql_is_replaced(rewriter, at))
            continue;
        tw_sql_select_read(select, tokens, at);
        rewrite_select(rewriter, select, knows_aggregates);
    }
    if (rewriter->has_failed || tw_names_limit(&rewriter->texts) == 1)
        return NULL;
    if (!rewriter->may_group || !rewriter->has_grouped || !may_scan_for_each_or(rewriter))
        return prepare(rewriter, "", 0);
    rewriter->may_group = false;
    return attempt(rewriter, select);
}

sqlite3_stmt *tw_sql_rewrite(sqlite3_stmt *original, struct tw_sql_guard *guard)
{
    /* It is never finalized: custom scans borrow the names of fields from its text. */
    sqlite3_stmt *plain = tw_sql_rewrite_overlaps(original, &guard->mentions);
    struct tw_sql_rewriter rewriter = { sqlite3_db_handle(plain), guard };
    struct tw_sql_select *select = calloc(2, sizeof *select);
    const tw_sql_tokens *tokens = &rewriter.tokens;
    sqlite3_stmt *better = NULL;

    if (select && tw_sql_split(sqlite3_sql(plain), &rewriter.tokens) &&
        tokens->count <= MOST_TOKENS && has_only_plain_names(tokens)) {
        const struct tw_sql_phrase all = { 0, tokens->count };

        rewriter.has_with = tw_sql_phrase_has(tokens, all, "with");
        /* These must be drawn for each row. */
        rewriter.may_group = !tw_sql_phrase_has(tokens, all, "random randomblob");
        better = attempt(&rewriter, select);
    }
    free(select);
    free(rewriter.tokens.items);
    free(rewriter.changes.items);
    tw_names_free(&rewriter.texts);
    return better ? better : plain;
}
