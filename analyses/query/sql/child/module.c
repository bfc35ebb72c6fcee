/* The program ends with its one statement, so tables and cursors are never freed. */
#include "analyses/query/sql/child/module.h"

#include "analyses/common/tables/fields.h"
#include "analyses/common/tables/schema.h"
#include "analyses/query/sql/child/groups.h"
#include "analyses/query/sql/child/plan.h"
#include "analyses/query/sql/child/top.h"

struct cursor {
    sqlite3_vtab_cursor base;
    struct tw_sql_scan scan;
    const char *plan;                        /* That the scan's tests are of. */
    sqlite3_value *values[TW_SQL_MAX_TESTS]; /* Copies: SQLite's change while we scan. */
    struct tw_sql_groups groups;
    tw_sql_top_keys top;
    bool has_row;
    struct cursor *next_idle;
};

struct table {
    sqlite3_vtab base;
    struct tw_sql_custom custom; /* Of a table as users know it, this adds nothing. */
    struct tw_error *failure;
    struct cursor *idle; /* A subquery opens a cursor for each row, and these keep their blocks. */
};

static TW_ARRAY(struct table *) tables; /* Those that users know. */

static const char *declared_type(const struct tw_sql_column *column)
{
    switch (column->type) {
    case TW_SQL_INTEGER:
    case TW_SQL_ID: /* So that `tid = '7'` finds thread 7. SQLite leaves other text as it is. */
        return "INTEGER";
    case TW_SQL_REAL:
        return "REAL";
    case TW_SQL_NUMBER:
        return "NUMERIC";
    case TW_SQL_TEXT:
    case TW_SQL_JSON:
        return "TEXT";
    default: /* SQLite would take the word HIDDEN alone for a numeric type. */
        return column->is_hidden ? "BLOB" : "";
    }
}

/* The key lets SQLite join the rows of several scans, as it does for OR. */
static int connect_table(sqlite3 *db, void *context, int count, const char *const *arguments,
                         sqlite3_vtab **made, char **message)
{
    struct table *table = context;
    const struct tw_sql_custom *custom = &table->custom;
    sqlite3_str *schema = sqlite3_str_new(db);

    (void)count, (void)arguments, (void)message;
    sqlite3_str_appendall(schema, "CREATE TABLE x (");
    for (unsigned i = 0; i < custom->relation->column_count; i++) {
        const struct tw_sql_column *column = &custom->relation->columns[i];

        sqlite3_str_appendf(schema, "\"%w\" %s%s, ", column->name, declared_type(column),
                            column->is_hidden ? " HIDDEN" : "");
    }
    sqlite3_str_appendall(schema, "_row BLOB HIDDEN PRIMARY KEY");
    for (unsigned i = 0; i < custom->added_count; i++)
        sqlite3_str_appendf(schema, ", " TW_SQL_CUSTOM_PREFIX "%u_%u BLOB HIDDEN", custom->number,
                            i);
    sqlite3_str_appendall(schema, ") WITHOUT ROWID");
    char *text = sqlite3_str_finish(schema);
    int result = text ? sqlite3_declare_vtab(db, text) : SQLITE_NOMEM;

    sqlite3_free(text);
    *made = &table->base;
    return result;
}

static int disconnect_table(sqlite3_vtab *table)
{
    (void)table;
    return SQLITE_OK;
}

static int plan_scan(sqlite3_vtab *table, sqlite3_index_info *info)
{
    return tw_sql_plan(&((struct table *)table)->custom, info);
}

static int open_cursor(sqlite3_vtab *base, sqlite3_vtab_cursor **made)
{
    struct table *table = (struct table *)base;
    struct cursor *cursor = table->idle ? table->idle : calloc(1, sizeof *cursor);

    if (!cursor)
        return SQLITE_NOMEM;
    table->idle = cursor->next_idle;
    cursor->scan.relation = table->custom.relation;
    cursor->scan.bound_count = table->custom.bound_count;
    memcpy(cursor->scan.bounds, table->custom.bounds, sizeof cursor->scan.bounds);
    cursor->top.count = 0;
    *made = &cursor->base;
    return SQLITE_OK;
}

static int close_cursor(sqlite3_vtab_cursor *base)
{
    struct table *table = (struct table *)base->pVtab;
    struct cursor *cursor = (struct cursor *)base;

    cursor->next_idle = table->idle;
    table->idle = cursor;
    return SQLITE_OK;
}

static const struct tw_sql_custom *custom_of(const struct cursor *cursor)
{
    return &((struct table *)cursor->base.pVtab)->custom;
}

static int result_of(const struct cursor *cursor)
{
    if (!cursor->scan.row.err.code)
        return SQLITE_OK;
    *((struct table *)cursor->base.pVtab)->failure = cursor->scan.row.err;
    return SQLITE_ERROR;
}

static int advance(sqlite3_vtab_cursor *base)
{
    struct cursor *cursor = (struct cursor *)base;

    cursor->has_row = custom_of(cursor)->is_grouped
                          ? tw_sql_groups_next(&cursor->groups)
                          : tw_sql_scan_next(&cursor->scan) == TW_STEP_ITEM;
    return result_of(cursor);
}

static int start_scan(sqlite3_vtab_cursor *base, int used, const char *plan, int count,
                      sqlite3_value **values)
{
    struct cursor *cursor = (struct cursor *)base;

    if (plan != cursor->plan)
        tw_sql_plan_read(&cursor->scan, plan);
    cursor->plan = plan;
    for (int i = 0; i < count; i++) {
        struct tw_sql_test *test = &cursor->scan.tests[i];
        sqlite3_value *value = values[i];

        if (sqlite3_value_type(value) == SQLITE_TEXT || sqlite3_value_type(value) == SQLITE_BLOB) {
            sqlite3_value_free(cursor->values[i]);
            value = cursor->values[i] = sqlite3_value_dup(value);
        }
        if (!value)
            return SQLITE_NOMEM;
        *test = tw_sql_test_of(test->column, test->operation, tw_sql_cell_of(value));
    }
    if (!tw_sql_scan_start(&cursor->scan))
        return result_of(cursor);
    if (custom_of(cursor)->is_grouped)
        tw_sql_groups_start(&cursor->groups, custom_of(cursor), &cursor->scan, (uint32_t)used);
    return advance(base);
}

static int is_at_end(sqlite3_vtab_cursor *cursor)
{
    return !((struct cursor *)cursor)->has_row;
}

static struct tw_cell added_cell(struct cursor *cursor, const struct tw_sql_added *added)
{
    struct tw_sql_scan *scan = &cursor->scan;
    struct tw_field field;

    if (added->kind == TW_SQL_ONE_FIELD)
        return scan->relation->columns[added->column].find_field(&scan->row, added->field, &field)
                   ? tw_sql_one_field(&scan->row, &field)
                   : TW_NULL_CELL;
    struct tw_cell key = tw_sql_scan_cell(scan, added->column);

    if (key.type == TW_CELL_INTEGER)
        tw_sql_top_add(&cursor->top, custom_of(cursor), added->column, key.integer, scan);
    return key;
}

static struct tw_cell cell_of(struct cursor *cursor, unsigned column)
{
    const struct tw_sql_custom *custom = custom_of(cursor);
    const struct tw_sql_identity *identity = &cursor->scan.identity;
    unsigned own = custom->relation->column_count;

    if (custom->is_grouped)
        return tw_sql_groups_cell(&cursor->groups, column);
    if (column == own)
        return (struct tw_cell){ TW_CELL_BLOB,
                                 .text = { (const char *)identity, sizeof *identity } };
    return column < own ? tw_sql_scan_cell(&cursor->scan, column)
                        : added_cell(cursor, &custom->added[column - own - 1]);
}

static int give_column(sqlite3_vtab_cursor *base, sqlite3_context *context, int column)
{
    struct cursor *cursor = (struct cursor *)base;
    struct tw_cell cell = cell_of(cursor, (unsigned)column);

    if (cell.type == TW_CELL_TEXT)
        sqlite3_result_text64(context, cell.text.data, cell.text.size, SQLITE_TRANSIENT,
                              SQLITE_UTF8);
    else if (cell.type == TW_CELL_BLOB)
        sqlite3_result_blob64(context, cell.text.data, cell.text.size, SQLITE_TRANSIENT);
    else if (cell.type == TW_CELL_REAL)
        sqlite3_result_double(context, cell.real);
    else if (cell.type != TW_CELL_NULL)
        sqlite3_result_int64(context, cell.integer);
    return result_of(cursor);
}

/* SQLite may ask even a table without rowids, in a RIGHT JOIN. */
static int give_rowid(sqlite3_vtab_cursor *base, sqlite3_int64 *rowid)
{
    const struct tw_sql_identity *identity = &((struct cursor *)base)->scan.identity;

    *rowid = (sqlite3_int64)tw_hash((struct tw_str){ (const char *)identity, sizeof *identity },
                                    TW_HASH_STABLE);
    return SQLITE_OK;
}

static const sqlite3_module module = {
    .xCreate = connect_table,
    .xDestroy = disconnect_table,
    .xConnect = connect_table,
    .xBestIndex = plan_scan,
    .xDisconnect = disconnect_table,
    .xOpen = open_cursor,
    .xClose = close_cursor,
    .xFilter = start_scan,
    .xNext = advance,
    .xEof = is_at_end,
    .xColumn = give_column,
    .xRowid = give_rowid,
};

/* A module is a table by itself, but only one that was created is listed in sqlite_schema. */
static int create_table(sqlite3 *db, const char *name)
{
    char *statement = sqlite3_mprintf("CREATE VIRTUAL TABLE %s USING %s", name, name);
    int result = statement ? sqlite3_exec(db, statement, NULL, NULL, NULL) : SQLITE_NOMEM;

    sqlite3_free(statement);
    return result;
}

static int add_table(sqlite3 *db, const struct tw_sql_table *described, const tw_sql_traces *traces,
                     struct tw_error *failure)
{
    struct {
        struct table table;
        struct tw_sql_relation relation;
    } *made = calloc(1, sizeof *made);

    if (!made || !tw_array_push(&tables, &made->table)) {
        free(made);
        return SQLITE_NOMEM;
    }
    made->table.failure = failure;
    made->table.custom.relation = &made->relation;
    tw_sql_relation_init(&made->relation, described, traces);
    int result = sqlite3_create_module(db, described->name, &module, &made->table);

    return result == SQLITE_OK ? create_table(db, described->name) : result;
}

int tw_sql_add_tables(sqlite3 *db, const tw_sql_traces *traces, struct tw_error *failure)
{
    int result = SQLITE_OK;

    for (size_t i = 0; result == SQLITE_OK && tw_sql_table_at(i); i++)
        result = add_table(db, tw_sql_table_at(i), traces, failure);
    return result;
}

struct tw_sql_relation *tw_sql_relation_named(struct tw_str name)
{
    for (size_t i = 0; i < tables.count; i++) {
        struct tw_sql_relation *relation = tables.items[i]->custom.relation;

        if (strlen(relation->table->name) == name.size &&
            sqlite3_strnicmp(relation->table->name, name.data, (int)name.size) == 0)
            return relation;
    }
    return NULL;
}

int tw_sql_add_custom(sqlite3 *db, const struct tw_sql_custom *custom)
{
    struct table *table = calloc(1, sizeof *table);
    sqlite3_stmt *first_use = NULL;
    char name[32], text[64];

    if (!table)
        return SQLITE_NOMEM;
    *table = (struct table){ .custom = *custom, .failure = tables.items[0]->failure };
    sqlite3_snprintf(sizeof name, name, TW_SQL_CUSTOM_PREFIX "%u", custom->number);
    sqlite3_snprintf(sizeof text, text, "SELECT 1 FROM %s", name);
    int result = sqlite3_create_module_v2(db, name, &module, table, free);

    if (result == SQLITE_OK)
        result = sqlite3_prepare_v2(db, text, -1, &first_use, NULL);
    sqlite3_finalize(first_use);
    return result;
}
