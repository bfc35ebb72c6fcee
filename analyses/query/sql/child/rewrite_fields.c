#include <ctype.h>

#include "analyses/query/sql/child/rewriter.h"

/* Takes the characters that are alike in JSON and in a path, in every version of SQLite. */
static struct tw_str take_key(struct tw_str *path, const char *punctuation)
{
    struct tw_str key = { path->data, 0 };

    while (key.size < path->size &&
           (isalnum((unsigned char)key.data[key.size]) || strchr(punctuation, key.data[key.size])))
        key.size++;
    *path = tw_str_skip(*path, key.size);
    return key;
}

/* The member in which a path such as '$.a[0]', or a label such as 'a', begins. It is empty if that
 * is not certain. */
static struct tw_str member_in(struct tw_str literal)
{
    if (literal.size < 3 || literal.data[0] != '\'')
        return TW_STR("");
    struct tw_str path = { literal.data + 1, literal.size - 2 };
    bool is_path = tw_str_take(&path, TW_STR("$."));
    bool is_quoted = is_path && tw_str_take_char(&path, '"');
    struct tw_str key = take_key(&path, is_quoted ? "_- :./" : "_- :");

    if (is_quoted && !tw_str_take_char(&path, '"'))
        return TW_STR("");
    if (is_path)
        return !path.size || *path.data == '.' || *path.data == '[' ? key : TW_STR("");
    return !path.size && (isalpha((unsigned char)*key.data) || *key.data == '_') ? key : TW_STR("");
}

/* The one member that is asked of the JSON in `phrase`, or empty. */
static struct tw_str member_asked(const tw_sql_tokens *tokens, struct tw_sql_phrase phrase)
{
    struct tw_str path = tw_sql_token_at(tokens, phrase.end + 1);
    /* `a || fields ->> 'x'` is a member of `a || fields`. */
    bool is_operand = tw_sql_token_is(tokens, phrase.end, "-> ->>") &&
                      !tw_sql_follows(tokens, phrase.first, "| -> ->>");
    bool is_argument =
        tw_sql_token_is(tokens, phrase.first - 2, "json_extract json_type json_array_length") &&
        tw_sql_token_is(tokens, phrase.first - 1, "(") &&
        tw_sql_token_is(tokens, phrase.end, ",") && tw_sql_token_is(tokens, phrase.end + 2, ")") &&
        tw_str_starts(path, TW_STR("'$"));

    return is_operand || is_argument ? member_in(path) : TW_STR("");
}

void tw_sql_rewrite_fields(struct tw_sql_rewriter *rewriter, struct tw_sql_select *select)
{
    for (size_t at = select->whole.first; at < select->whole.end;
         at = tw_sql_next_own(select->tokens, at)) {
        struct tw_sql_reference json = tw_sql_reference_at(select, at);

        if (!json.source || !json.described->find_field)
            continue;
        struct tw_sql_added one = { TW_SQL_ONE_FIELD, json.column,
                                    member_asked(select->tokens, json.phrase) };

        if (one.field.size)
            tw_sql_replace(rewriter, json.phrase, "%s",
                           tw_sql_add_column(rewriter, json.source, one).text);
    }
}
