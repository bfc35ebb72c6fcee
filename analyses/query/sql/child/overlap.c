/* Tokens only suggest a rewrite, since a name may mean a column of a subquery. It is kept if SQLite
 * then finds one table's sum in place of that same table's `ts` and `dur`. */
#include "analyses/query/sql/child/overlap.h"

#include <ctype.h>
#include <strings.h>

#include "analyses/common/tables/table.h"

enum { MAX_ATTEMPTS = 16 };

static const char comparisons[] = "< <= > >= = == between";

typedef TW_ARRAY(struct tw_str) token_list;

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

/* `text` is not empty, and has a NUL after it. A doubled quote gives two tokens, which is harmless.
 */
static size_t token_length(struct tw_str text, bool *is_blank)
{
    size_t length = 0;

    *is_blank = true;
    if (tw_str_starts(text, TW_STR("--")))
        return length_through(text, 2, TW_STR("\n"));
    if (tw_str_starts(text, TW_STR("/*")))
        return length_through(text, 2, TW_STR("*/"));
    *is_blank = isspace((unsigned char)text.data[0]);
    if (strchr("'\"`[", text.data[0]))
        return length_through(text, 1, (struct tw_str){ *text.data == '[' ? "]" : text.data, 1 });
    if (tw_str_starts(text, TW_STR("->")))
        return 1 + strspn(text.data + 1, ">");
    while (is_in_word(text.data[length]))
        length++;
    return length ? length : TW_MAX(strspn(text.data, "<=>"), 1);
}

static bool split(struct tw_str text, token_list *tokens)
{
    while (text.size) {
        bool is_blank;
        struct tw_str token = { text.data, token_length(text, &is_blank) };

        if (!is_blank && !tw_array_push(tokens, token))
            return false;
        text = tw_str_skip(text, token.size);
    }
    return true;
}

/* Empty outside the list, to either side. */
static struct tw_str token_at(const token_list *tokens, size_t at)
{
    return at < tokens->count ? tokens->items[at] : TW_STR("");
}

static bool is_same(struct tw_str a, struct tw_str b)
{
    return a.size == b.size && strncasecmp(a.data, b.data, a.size) == 0;
}

/* `words` has spaces between them. */
static bool is_among(struct tw_str token, const char *words)
{
    for (struct tw_str rest = tw_str_of(words); rest.size;) {
        if (is_same(token, tw_str_take_until(&rest, ' ')))
            return true;
    }
    return false;
}

/* If a compared sum of `ts` and `dur` starts at `at`, gives its text from the first column on. */
static bool find_sum(const token_list *tokens, size_t at, struct tw_str *sum)
{
    size_t prefix = is_among(token_at(tokens, at + 1), ".") ? 2 : 0; /* A table and a dot. */
    size_t plus = at + prefix + 1;
    size_t after = plus + prefix + 2;
    struct tw_str left = token_at(tokens, plus - 1);
    struct tw_str right = token_at(tokens, after - 1);

    if (!is_among(token_at(tokens, plus), "+") || !is_among(left, "ts dur") ||
        !is_among(right, "ts dur") || is_same(left, right))
        return false;
    for (size_t i = 0; i < prefix; i++) {
        if (!is_same(token_at(tokens, at + i), token_at(tokens, plus + 1 + i)))
            return false;
    }
    *sum = tw_str_between(left.data, tw_str_end(right));
    return !is_among(token_at(tokens, at - 1), "+ - * / % | ~ . -> ->>") &&
           !is_among(token_at(tokens, after), "* / % | . ( -> ->> collate") &&
           (is_among(token_at(tokens, at - 1), comparisons) ||
            is_among(token_at(tokens, after), comparisons));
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
    token_list tokens = { 0 };
    char *text = strdup(source);
    unsigned attempts = text && split(tw_str_of(source), &tokens) ? 0 : MAX_ATTEMPTS;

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
