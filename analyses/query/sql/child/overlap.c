/* Tokens only suggest a rewrite, since a name may mean a column of a subquery. It is kept if SQLite
 * then finds one table's sum in place of that same table's `ts` and `dur`. */
#include "analyses/query/sql/child/overlap.h"

#include "analyses/common/tables/table.h"
#include "analyses/query/sql/child/tokens.h"

enum { MAX_ATTEMPTS = 16 };

static const char comparisons[] = "< <= > >= = == between";

/* If a compared sum of `ts` and `dur` starts at `at`, gives its text from the first column on. */
static bool find_sum(const tw_sql_tokens *tokens, size_t at, struct tw_str *sum)
{
    size_t prefix = tw_sql_token_is(tokens, at + 1, ".") ? 2 : 0; /* A table and a dot. */
    size_t plus = at + prefix + 1;
    size_t after = plus + prefix + 2;
    struct tw_str left = tw_sql_token_at(tokens, plus - 1);
    struct tw_str right = tw_sql_token_at(tokens, after - 1);

    if (!tw_sql_token_is(tokens, plus, "+") || !tw_sql_token_is(tokens, plus - 1, "ts dur") ||
        !tw_sql_token_is(tokens, after - 1, "ts dur") || tw_sql_is_same(left, right))
        return false;
    for (size_t i = 0; i < prefix; i++) {
        if (!tw_sql_is_same(tw_sql_token_at(tokens, at + i), tw_sql_token_at(tokens, plus + 1 + i)))
            return false;
    }
    *sum = tw_str_between(left.data, tw_str_end(right));
    return !tw_sql_token_is(tokens, at - 1, "+ - * / % | ~ . -> ->>") &&
           !tw_sql_token_is(tokens, after, "* / % | . ( -> ->> collate") &&
           (tw_sql_token_is(tokens, at - 1, comparisons) ||
            tw_sql_token_is(tokens, after, comparisons));
}

/* Prepares `text` with the hidden column over `sum`, or returns NULL and leaves it unchanged.
 * Blanks fill the rest, so that all other tokens keep their places. */
static sqlite3_stmt *attempt(sqlite3 *db, char *text, size_t at, struct tw_str sum,
                             struct tw_sql_mentions *mentions)
{
    const struct tw_str column = TW_STR(TW_SQL_SUM_COLUMN);
    const struct tw_sql_mentions before = *mentions;
    sqlite3_stmt *statement = NULL;

    memset(text + at, ' ', sum.size);
    memcpy(text + at, column.data, column.size);
    *mentions = (struct tw_sql_mentions){ 0 };
    sqlite3_prepare_v2(db, text, -1, &statement, NULL);
    uint64_t gained = mentions->sum - before.sum;

    if (statement && gained && before.ts - mentions->ts == gained &&
        before.dur - mentions->dur == gained)
        return statement;
    sqlite3_finalize(statement);
    memcpy(text + at, sum.data, sum.size);
    *mentions = before;
    return NULL;
}

sqlite3_stmt *tw_sql_rewrite_overlaps(sqlite3_stmt *original, struct tw_sql_mentions *mentions)
{
    const char *source = sqlite3_sql(original);
    sqlite3_stmt *best = original;
    tw_sql_tokens tokens = { 0 };
    char *text = strdup(source);
    unsigned attempts = text && tw_sql_split(source, &tokens) ? 0 : MAX_ATTEMPTS;

    for (size_t at = 0; at < tokens.count && attempts < MAX_ATTEMPTS; at++) {
        struct tw_str sum;

        if (!find_sum(&tokens, at, &sum))
            continue;
        sqlite3_stmt *better =
            attempt(sqlite3_db_handle(original), text, (size_t)(sum.data - source), sum, mentions);

        if (better && best != original)
            sqlite3_finalize(best);
        best = better ? better : best;
        attempts++;
    }
    free(tokens.items);
    free(text);
    return best;
}
