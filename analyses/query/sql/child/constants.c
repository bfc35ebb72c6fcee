#include <math.h>

#include "analyses/query/sql/child/rewriter.h"

#define LARGEST_NUMBER 4e18 /* It can be added to any time. */

/* Whether it binds more tightly than a comparison, and means the same outside the statement. */
static bool is_arithmetic(const struct tw_sql_rewriter *rewriter, struct tw_sql_phrase phrase)
{
    const tw_sql_tokens *tokens = &rewriter->tokens;

    for (size_t at = phrase.first; at < phrase.end; at = tokens->items[at].next) {
        if (!tw_is_digit(*tokens->items[at].text.data) &&
            !tw_sql_token_is(tokens, at, "( . + - * / %"))
            return false;
    }
    /* A name in double quotes that SQLite cannot find is taken for a string. */
    for (size_t at = phrase.first; at < phrase.end; at++) {
        if (*tokens->items[at].text.data == '"' ||
            (rewriter->has_with && tw_sql_name_at(tokens, at).size))
            return false;
    }
    return phrase.first < phrase.end;
}

bool tw_sql_evaluate(struct tw_sql_rewriter *rewriter, struct tw_sql_phrase phrase,
                     struct tw_cell *number)
{
    sqlite3_stmt *plain = NULL;

    if (!is_arithmetic(rewriter, phrase))
        return false;
    char *text =
        sqlite3_mprintf("SELECT %.*s", TW_STR_ARG(tw_sql_phrase_text(&rewriter->tokens, phrase)));

    rewriter->guard->mentions = (struct tw_sql_mentions){ 0 };
    if (text)
        sqlite3_prepare_v2(rewriter->db, text, -1, &plain, NULL);
    sqlite3_free(text);
    if (!plain)
        return false;
    sqlite3_stmt *statement = tw_sql_rewrite(plain, rewriter->guard);
    bool is_number = sqlite3_step(statement) == SQLITE_ROW;

    if (is_number) {
        *number = tw_sql_cell_of(sqlite3_column_value(statement, 0));
        is_number = (number->type == TW_CELL_INTEGER || number->type == TW_CELL_REAL) &&
                    fabs(sqlite3_column_double(statement, 0)) < LARGEST_NUMBER;
    }
    sqlite3_reset(statement);
    return is_number;
}
