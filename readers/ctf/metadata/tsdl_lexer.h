/* The tokens of TSDL, the language of CTF 1.8's metadata. They are much like C's. */
#pragma once

#include "base/buffer.h"

enum tw_tsdl_token {
    TW_TSDL_END, /* Also within a comment or a string that is not closed. */
    TW_TSDL_WORD,
    TW_TSDL_NUMBER,
    TW_TSDL_STRING,
    TW_TSDL_SYMBOL, /* ":=", "...", any other character, or a number that is too large. */
};

/* Set `rest`, and `line` to 1, and call tw_tsdl_next(). A copy looks ahead. */
struct tw_tsdl_lexer {
    struct tw_str rest;
    size_t line;
    enum tw_tsdl_token token;
    struct tw_str text; /* As written; a string's is what stands between its quotes. */
    uint64_t number;
};

void tw_tsdl_next(struct tw_tsdl_lexer *lexer);

/* Whether the token is this word or symbol. */
static inline bool tw_tsdl_is(const struct tw_tsdl_lexer *lexer, const char *text)
{
    return lexer->token != TW_TSDL_STRING && tw_str_equal(lexer->text, tw_str_of(text));
}

static inline bool tw_tsdl_take(struct tw_tsdl_lexer *lexer, const char *text)
{
    if (!tw_tsdl_is(lexer, text))
        return false;
    tw_tsdl_next(lexer);
    return true;
}

/* Appends a string's text, with its escapes undone, up to any NUL. */
void tw_tsdl_unescape(struct tw_str text, struct tw_buffer *out);
