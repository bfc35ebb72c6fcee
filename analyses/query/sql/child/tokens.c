#include "analyses/query/sql/child/tokens.h"

#include <ctype.h>
#include <strings.h>

static bool is_in_word(char c)
{
    return isalnum((unsigned char)c) || c == '_' || c == '$' || (unsigned char)c >= 0x80;
}

/* How far it is to the end of the first `closing` after `skipped` bytes, or of the text. */
static size_t length_through(struct tw_str text, size_t skipped, struct tw_str closing)
{
    const char *found = tw_str_find(tw_str_skip(text, skipped), closing);

    return found ? (size_t)(found - text.data) + closing.size : text.size;
}

/* `text` is not empty, and has a NUL after it. */
static size_t token_length(struct tw_str text, bool *is_blank)
{
    size_t length = 0;

    *is_blank = true;
    if (tw_str_starts(text, TW_STR("--")))
        return length_through(text, 2, TW_STR("\n"));
    if (tw_str_starts(text, TW_STR("/*")))
        return length_through(text, 2, TW_STR("*/"));
    if (tw_str_starts(text, TW_STR("\xef\xbb\xbf"))) /* SQLite passes over a byte order mark. */
        return 3;
    *is_blank = isspace((unsigned char)text.data[0]);
    if (text.data[0] == '[')
        return length_through(text, 1, TW_STR("]"));
    if (strchr("'\"`", text.data[0])) {
        while (text.data[length] == text.data[0]) /* A doubled quote does not end it. */
            length = length_through(text, length + 1, (struct tw_str){ text.data, 1 });
        return length;
    }
    if (tw_str_starts(text, TW_STR("->")))
        return 1 + strspn(text.data + 1, ">");
    while (is_in_word(text.data[length]))
        length++;
    return length ? length : TW_MAX(strspn(text.data, "!<=>"), 1);
}

bool tw_sql_split(const char *text, tw_sql_tokens *tokens)
{
    size_t open =
        SIZE_MAX; /* The innermost parenthesis. Meanwhile its `next` is the one outside. */

    for (struct tw_str rest = tw_str_of(text); rest.size;) {
        bool is_blank;
        struct tw_sql_token token = { { rest.data, token_length(rest, &is_blank) },
                                      tokens->count + 1 };

        rest = tw_str_skip(rest, token.text.size);
        if (*token.text.data == '(') {
            token.next = open;
            open = tokens->count;
        } else if (*token.text.data == ')' && open != SIZE_MAX) {
            size_t outer = tokens->items[open].next;

            tokens->items[open].next = token.next;
            open = outer;
        }
        if (!is_blank && !tw_array_push(tokens, token))
            return false;
    }
    return open == SIZE_MAX;
}

bool tw_sql_is_same(struct tw_str a, struct tw_str b)
{
    return a.size == b.size && strncasecmp(a.data, b.data, a.size) == 0;
}

bool tw_sql_token_is(const tw_sql_tokens *tokens, size_t at, const char *words)
{
    for (struct tw_str rest = tw_str_of(words); rest.size;) {
        if (tw_sql_is_same(tw_sql_token_at(tokens, at), tw_str_take_until(&rest, ' ')))
            return true;
    }
    return false;
}

bool tw_sql_phrase_has(const tw_sql_tokens *tokens, struct tw_sql_phrase phrase, const char *words)
{
    while (phrase.first < phrase.end && !tw_sql_token_is(tokens, phrase.first, words))
        phrase.first++;
    return phrase.first < phrase.end;
}

size_t tw_sql_find_outer(const tw_sql_tokens *tokens, struct tw_sql_phrase phrase,
                         const char *words)
{
    size_t at = phrase.first;

    while (at < phrase.end && !tw_sql_token_is(tokens, at, words))
        at = tokens->items[at].next;
    return TW_MIN(at, phrase.end);
}

struct tw_str tw_sql_name_at(const tw_sql_tokens *tokens, size_t at)
{
    struct tw_str token = tw_sql_token_at(tokens, at);

    if (token.size >= 2 && strchr("\"`[", token.data[0]))
        return (struct tw_str){ token.data + 1, token.size - 2 };
    return token.size && is_in_word(token.data[0]) && !tw_is_digit(token.data[0]) ? token
                                                                                  : TW_STR("");
}

bool tw_sql_follows(const tw_sql_tokens *tokens, size_t at, const char *operators)
{
    while (tw_sql_token_is(tokens, at - 1, "+ - ~") && !tw_sql_token_is(tokens, at - 1, operators))
        at--;
    return tw_sql_token_is(tokens, at - 1, operators);
}

bool tw_sql_opens_subquery(const tw_sql_tokens *tokens, size_t at)
{
    return tw_sql_token_is(tokens, at, "(") &&
           tw_sql_token_is(tokens, at + 1, "select with values");
}
