/* The tokens of a statement that SQLite has accepted. Numbers with a point come in parts. */
#pragma once

#include "base/array.h"
#include "base/str.h"

struct tw_sql_token {
    struct tw_str text;
    size_t next; /* The one after it; for an opening parenthesis, after the closing one. */
};

typedef TW_ARRAY(struct tw_sql_token) tw_sql_tokens;

/* Some tokens in a row, from `first` until just before `end`. */
struct tw_sql_phrase {
    size_t first, end;
};

/* The tokens borrow from `text`. False if memory ran out. */
TW_NODISCARD bool tw_sql_split(const char *text, tw_sql_tokens *tokens);

/* Empty outside the list, to either side. */
static inline struct tw_str tw_sql_token_at(const tw_sql_tokens *tokens, size_t at)
{
    return at < tokens->count ? tokens->items[at].text : TW_STR("");
}

/* As it was written, comments included. The phrase must not be empty. */
static inline struct tw_str tw_sql_phrase_text(const tw_sql_tokens *tokens,
                                               struct tw_sql_phrase phrase)
{
    return tw_str_between(tokens->items[phrase.first].text.data,
                          tw_str_end(tokens->items[phrase.end - 1].text));
}

/* These ignore case. `words` has spaces between them. */
bool tw_sql_is_same(struct tw_str a, struct tw_str b);
bool tw_sql_token_is(const tw_sql_tokens *tokens, size_t at, const char *words);
bool tw_sql_phrase_has(const tw_sql_tokens *tokens, struct tw_sql_phrase phrase, const char *words);

/* The first of `words` that is in no parentheses inside the phrase, or else the phrase's end. */
size_t tw_sql_find_outer(const tw_sql_tokens *tokens, struct tw_sql_phrase phrase,
                         const char *words);

/* The token as a name, without any quotes; or empty if it cannot be one. */
struct tw_str tw_sql_name_at(const tw_sql_tokens *tokens, size_t at);

/* Whether an operand at `at` follows one of these operators, with at most signs between them. */
bool tw_sql_follows(const tw_sql_tokens *tokens, size_t at, const char *operators);

/* Whether the token is the parenthesis before a subquery. */
bool tw_sql_opens_subquery(const tw_sql_tokens *tokens, size_t at);

/* The next token that is not in a subquery. */
static inline size_t tw_sql_next_own(const tw_sql_tokens *tokens, size_t at)
{
    return tw_sql_opens_subquery(tokens, at) ? tokens->items[at].next : at + 1;
}
