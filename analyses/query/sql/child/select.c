#include "analyses/query/sql/child/select.h"

#include "analyses/query/sql/child/module.h"

#define COMPOUND_WORDS "union intersect except"
#define JOIN_WORDS "join left inner cross outer natural right full"

/* Whether WITH gives the name another meaning, anywhere in the statement. */
static bool is_redefined(const tw_sql_tokens *tokens, struct tw_str name)
{
    for (size_t at = 1; at + 1 < tokens->count; at++) {
        struct tw_str token = tokens->items[at].text;

        if (token.size > name.size + 2 || !tw_sql_token_is(tokens, at - 1, "with recursive ,"))
            continue;
        size_t after = tw_sql_token_is(tokens, at + 1, "(") ? tokens->items[at + 1].next : at + 1;

        if ((*token.data == '\'' || tw_sql_is_same(tw_sql_name_at(tokens, at), name)) &&
            tw_sql_token_is(tokens, after, "as") &&
            tw_sql_token_is(tokens, after + 1, "( not materialized"))
            return true;
    }
    return false;
}

/* Reads one from `at` on, and returns where its ON or USING would be; or 0 if it cannot. */
static size_t read_source(const tw_sql_tokens *tokens, struct tw_sql_phrase rest,
                          struct tw_sql_source *source)
{
    size_t at = tokens->items[rest.first].next;

    source->at = rest.first;
    source->name = tw_sql_name_at(tokens, rest.first);
    if (!source->name.size && !tw_sql_opens_subquery(tokens, rest.first))
        return 0;
    if (tw_sql_token_is(tokens, at, "("))
        at = tokens->items[at].next;
    else if ((source->relation = tw_sql_relation_named(source->name)) &&
             is_redefined(tokens, source->name))
        source->relation = NULL;
    at += at < rest.end && tw_sql_token_is(tokens, at, "as");
    if (at == rest.end || tw_sql_token_is(tokens, at, ", on using " JOIN_WORDS))
        return at;
    source->has_alias = true;
    source->name = tw_sql_name_at(tokens, at++);
    return source->name.size &&
                   (at == rest.end || tw_sql_token_is(tokens, at, ", on using " JOIN_WORDS))
               ? at
               : 0;
}

static bool read_sources(struct tw_sql_select *select)
{
    const tw_sql_tokens *tokens = select->tokens;
    struct tw_sql_phrase rest = select->clauses[TW_SQL_FROM];

    if (tw_sql_find_outer(tokens, rest, "natural right full") < rest.end)
        return false;
    for (bool is_optional = false; rest.first < rest.end;) {
        if (select->source_count == TW_SQL_MAX_SOURCES)
            return false;
        struct tw_sql_source *source = &select->sources[select->source_count++];

        source->is_optional = is_optional;
        rest.first = read_source(tokens, rest, source);
        if (!rest.first)
            return false;
        size_t joint = tw_sql_find_outer(tokens, rest, ", join");

        is_optional =
            tw_sql_find_outer(tokens, (struct tw_sql_phrase){ rest.first, joint }, "left") < joint;
        rest.first = joint + 1;
    }
    return true;
}

/* The clause that begins at `at`, or TW_SQL_RESULTS if none does. */
static enum tw_sql_clause clause_at(const tw_sql_tokens *tokens, size_t at)
{
    static const char *const keywords[TW_SQL_CLAUSES] = { "",       "from",  "where", "group",
                                                          "having", "order", "limit" };
    enum tw_sql_clause clause = TW_SQL_LIMIT;

    while (clause && !tw_sql_token_is(tokens, at, keywords[clause]))
        clause--;
    return tw_sql_token_is(tokens, at - 1, "distinct") ? TW_SQL_RESULTS : clause; /* IS ... FROM */
}

void tw_sql_select_read(struct tw_sql_select *select, const tw_sql_tokens *tokens, size_t at)
{
    bool is_last_part = tw_sql_token_is(tokens, at - 1, "all " COMPOUND_WORDS);
    size_t first = at + 1 + tw_sql_token_is(tokens, at + 1, "distinct all");
    struct tw_sql_phrase *open = &select->clauses[TW_SQL_RESULTS];

    *select = (struct tw_sql_select){ tokens,
                                      { at },
                                      .clauses = { { first } },
                                      .is_distinct = tw_sql_token_is(tokens, at + 1, "distinct") };
    for (at = first; at < tokens->count && !tw_sql_token_is(tokens, at, ") ; " COMPOUND_WORDS);
         at = tokens->items[at].next) {
        enum tw_sql_clause clause = clause_at(tokens, at);

        if (is_last_part && clause >= TW_SQL_ORDER_BY)
            break;
        if (!clause)
            continue;
        open->end = at;
        open = &select->clauses[clause];
        open->first = at + 1 + (clause == TW_SQL_GROUP_BY || clause == TW_SQL_ORDER_BY);
    }
    select->whole.end = open->end = at;
    if (tw_sql_select_has(select, "window") || !read_sources(select))
        select->source_count = 0;
}

bool tw_sql_select_has(const struct tw_sql_select *select, const char *words)
{
    size_t at = select->whole.first;

    while (at < select->whole.end && !tw_sql_token_is(select->tokens, at, words))
        at = tw_sql_next_own(select->tokens, at);
    return at < select->whole.end;
}

/* A column in USING stands for those of several tables. */
static bool is_shared(const struct tw_sql_select *select, struct tw_str name)
{
    const tw_sql_tokens *tokens = select->tokens;

    for (struct tw_sql_phrase rest = select->clauses[TW_SQL_FROM];
         (rest.first = tw_sql_find_outer(tokens, rest, "using")) < rest.end; rest.first++) {
        struct tw_sql_phrase names = tw_sql_arguments(tokens, rest.first);

        for (size_t at = names.first; at < names.end; at += 2) {
            struct tw_str shared = tw_sql_name_at(tokens, at);

            if (!shared.size || tw_sql_is_same(shared, name))
                return true;
        }
    }
    return false;
}

struct tw_sql_reference tw_sql_reference_at(struct tw_sql_select *select, size_t at)
{
    const tw_sql_tokens *tokens = select->tokens;
    size_t last = tw_sql_token_is(tokens, at + 1, ".") ? at + 2 : at;
    struct tw_str name = tw_sql_name_at(tokens, last);
    struct tw_sql_reference found = { .phrase = { at, last + 1 } };
    size_t matches = 0;

    if (!name.size || tw_sql_token_is(tokens, at - 1, ". as") ||
        tw_sql_token_is(tokens, last + 1, ". ("))
        return found;
    for (struct tw_sql_source *source = select->sources;
         source < select->sources + select->source_count; source++) {
        if (!source->relation ||
            (last > at && !tw_sql_is_same(source->name, tw_sql_name_at(tokens, at))))
            continue;
        for (unsigned i = 0; i < source->relation->column_count; i++) {
            const struct tw_sql_column *column = &source->relation->columns[i];

            if (tw_sql_is_same(tw_str_of(column->name), name) && !matches++)
                found = (struct tw_sql_reference){ source, i, column, found.phrase };
        }
    }
    if (matches > 1 || (matches && last == at && is_shared(select, name)))
        found.source = NULL;
    return found;
}

struct tw_sql_reference tw_sql_reference_in(struct tw_sql_select *select,
                                            struct tw_sql_phrase phrase)
{
    struct tw_sql_reference found = tw_sql_reference_at(select, phrase.first);

    return found.phrase.end == phrase.end ? found : (struct tw_sql_reference){ 0 };
}

bool tw_sql_is_aggregate(const tw_sql_tokens *tokens, size_t at)
{
    if (!tw_sql_token_is(tokens, at + 1, "(") ||
        !tw_sql_token_is(tokens, at,
                         "count sum total avg min max median percentile group_concat "
                         "string_agg json_group_array json_group_object jsonb_group_array "
                         "jsonb_group_object percentile_cont percentile_disc"))
        return false;
    struct tw_sql_phrase arguments = tw_sql_arguments(tokens, at);
    size_t after = arguments.end + 1;

    if (tw_sql_token_is(tokens, after, "filter") && tw_sql_token_is(tokens, after + 1, "("))
        after = tokens->items[after + 1].next;
    if (tw_sql_token_is(tokens, after, "over") && tw_sql_token_is(tokens, after + 1, "("))
        return false;
    return !tw_sql_token_is(tokens, at, "min max") ||
           tw_sql_find_outer(tokens, arguments, ",") == arguments.end;
}
