#include "analyses/query/sql/child/guard.h"

#include <stdio.h>

#include "analyses/common/tables/table.h"
#include "base/hash.h"
#include "base/macros.h"

/* Listed one by one, since a build of SQLite may add others that load code or show addresses. */
static const char functions[] =
    " abs char coalesce concat concat_ws format glob hex if ifnull iif instr length like likelihood"
    " likely lower ltrim max min nullif octet_length printf quote random randomblob regexp replace"
    " round rtrim sign sqlite_version substr substring trim typeof unhex unicode unlikely upper"
    " zeroblob"
    " avg count group_concat median percentile string_agg sum total"
    " cume_dist dense_rank first_value lag last_value lead nth_value ntile percent_rank rank"
    " row_number"
    " acos acosh asin asinh atan atan2 atanh ceil ceiling cos cosh degrees exp floor ln log log10"
    " log2 mod pi pow power radians sin sinh sqrt tan tanh trunc"
    " current_date current_time current_timestamp date datetime julianday strftime time timediff"
    " unixepoch"
    " -> ->> json json_array json_array_length json_extract json_group_array json_group_object"
    " json_insert json_object json_patch json_quote json_remove json_replace json_set json_type"
    " json_valid ";

static const char merging_functions[] = " _avg _count _percentile _times ";

static const char pragmas[] = " table_info table_xinfo table_list ";

static const struct {
    int id, value;
} limits[] = {
    { SQLITE_LIMIT_ATTACHED, 0 },        { SQLITE_LIMIT_WORKER_THREADS, 0 },
    { SQLITE_LIMIT_LENGTH, TW_MIB(32) }, { SQLITE_LIMIT_SQL_LENGTH, TW_MIB(1) },
    { SQLITE_LIMIT_VARIABLE_NUMBER, 0 }, /* Nothing binds them, so they would be silent nulls. */
};

static int allow_if_listed(const char *list, const char *name)
{
    char word[40];

    return name && snprintf(word, sizeof word, " %s ", name) < (int)sizeof word &&
                   !strchr(name, ' ') && strcasestr(list, word)
               ? SQLITE_OK
               : SQLITE_DENY;
}

static void count_mention(struct tw_sql_mentions *mentions, const char *table, const char *column)
{
    uint64_t hash = tw_hash(tw_str_of(table), TW_HASH_STABLE);

    mentions->ts += strcmp(column, "ts") == 0 ? hash : 0;
    mentions->dur += strcmp(column, "dur") == 0 ? hash : 0;
    mentions->sum += strcmp(column, TW_SQL_SUM_COLUMN) == 0 ? hash : 0;
}

static int authorize(void *context, int action, const char *first, const char *second,
                     const char *database, const char *view)
{
    struct tw_sql_guard *guard = context;

    (void)database, (void)view;
    if (guard->author == TW_SQL_MODULE)
        return SQLITE_OK;
    switch (action) {
    case SQLITE_READ:
        if (first && second)
            count_mention(&guard->mentions, first, second);
        return SQLITE_OK;
    case SQLITE_SELECT:
    case SQLITE_RECURSIVE:
        return SQLITE_OK;
    case SQLITE_FUNCTION:
        return allow_if_listed(guard->author == TW_SQL_REWRITER && second && *second == '_'
                                   ? merging_functions
                                   : functions,
                               second);
    case SQLITE_PRAGMA:
        return allow_if_listed(pragmas, first);
    default:
        return SQLITE_DENY;
    }
}

/* The first use of a built-in virtual table looks like a change of the schema to an authorizer. */
static int connect_built_in_tables(sqlite3 *db)
{
    static const char *const statements[] = {
        "SELECT 1 FROM json_each('0'), json_tree('0')",
        "SELECT 1 FROM pragma_table_info(''), pragma_table_xinfo('')",
        "SELECT 1 FROM pragma_table_list",
    };

    for (size_t i = 0; i < TW_ARRAY_LEN(statements); i++) {
        sqlite3_stmt *statement = NULL;
        int result = sqlite3_prepare_v2(db, statements[i], -1, &statement, NULL);

        sqlite3_finalize(statement);
        if (result != SQLITE_OK && result != SQLITE_ERROR) /* An older SQLite lacks some. */
            return result;
    }
    return SQLITE_OK;
}

int tw_sql_guard(sqlite3 *db, struct tw_sql_guard *guard)
{
    int result = connect_built_in_tables(db);

    for (size_t i = 0; i < TW_ARRAY_LEN(limits); i++)
        sqlite3_limit(db, limits[i].id, limits[i].value);
    if (result == SQLITE_OK)
        result = sqlite3_exec(db, "PRAGMA query_only = ON", NULL, NULL, NULL);
    if (result == SQLITE_OK)
        result = sqlite3_db_config(db, SQLITE_DBCONFIG_DEFENSIVE, 1, NULL);
    if (result == SQLITE_OK)
        result = sqlite3_db_config(db, SQLITE_DBCONFIG_ENABLE_LOAD_EXTENSION, 0, NULL);
    return result == SQLITE_OK ? sqlite3_set_authorizer(db, authorize, guard) : result;
}
