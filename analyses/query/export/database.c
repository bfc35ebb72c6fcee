#include "analyses/query/export/database.h"

#include <fcntl.h>
#include <sqlite3.h>
#include <unistd.h>

#include "analyses/common/tables/schema.h"
#include "base/text/escape.h"

/* The header's application id, as bytes and as a number. */
#define APPLICATION_ID "TWEX"
#define APPLICATION_NUMBER "0x54574558"
enum { APPLICATION_ID_AT = 68 };

struct tw_database {
    sqlite3 *db;
    sqlite3_stmt *insert;
    struct tw_buffer text;
};

static bool check(const struct tw_database *database, int result, struct tw_error *err)
{
    return result == SQLITE_OK || result == SQLITE_DONE ||
           tw_fail(err, TW_ERR_IO, "cannot write the database: %s", sqlite3_errmsg(database->db));
}

static bool execute(struct tw_database *database, const char *statements, struct tw_error *err)
{
    return check(database, sqlite3_exec(database->db, statements, NULL, NULL, NULL), err);
}

struct tw_database *tw_database_create(const char *path, struct tw_error *err)
{
    struct tw_database *database = tw_alloc(1, sizeof *database, err);

    if (database &&
        check(database,
              sqlite3_open_v2(path, &database->db, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX,
                              "unix-none"),
              err) &&
        execute(database,
                "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA page_size = 16384;"
                "BEGIN; PRAGMA application_id = " APPLICATION_NUMBER,
                err))
        return database;
    tw_database_destroy(database);
    return NULL;
}

void tw_database_destroy(struct tw_database *database)
{
    if (!database)
        return;
    sqlite3_close(database->db);
    tw_buffer_free(&database->text);
    free(database);
}

/* A column that mixes numbers and text has none, so that SQLite converts nothing. */
static const char *affinity_of(const struct tw_rowset *rows, size_t column)
{
    static const char *const names[TW_SQL_TYPE_COUNT] = { [TW_SQL_INTEGER] = " INTEGER",
                                                          [TW_SQL_REAL] = " REAL",
                                                          [TW_SQL_TEXT] = " TEXT",
                                                          [TW_SQL_JSON] = " TEXT" };
    uint8_t type = column < rows->declared.size ? rows->declared.data[column] : TW_SQL_ANY;

    return type < TW_SQL_TYPE_COUNT && names[type] ? names[type] : "";
}

/* Runs a statement, or with `prepared` only compiles it. */
static bool use_text(struct tw_database *database, sqlite3_str *builder, sqlite3_stmt **prepared,
                     struct tw_error *err)
{
    char *text = sqlite3_str_finish(builder);
    bool ok = !text ? tw_fail_memory(err)
              : prepared
                  ? check(database, sqlite3_prepare_v2(database->db, text, -1, prepared, NULL), err)
                  : execute(database, text, err);

    sqlite3_free(text);
    return ok;
}

static bool create_table(struct tw_database *database, const char *table,
                         const struct tw_rowset *rows, struct tw_error *err)
{
    /* A union may put anything in a column that a query seems to take from a table. */
    const bool is_table = tw_sql_table_named(tw_str_of(table));
    sqlite3_str *text = sqlite3_str_new(database->db);

    sqlite3_str_appendf(text, "CREATE TABLE IF NOT EXISTS \"%w\" (", table);
    for (size_t i = 0; i < rows->columns.count; i++)
        sqlite3_str_appendf(text, "%s\"%w\"%s", i ? ", " : "", rows->columns.items[i].name,
                            is_table ? affinity_of(rows, i) : "");
    sqlite3_str_appendall(text, ")");
    return use_text(database, text, NULL, err);
}

static bool prepare_insert(struct tw_database *database, const char *table, size_t count,
                           struct tw_error *err)
{
    sqlite3_str *text = sqlite3_str_new(database->db);

    sqlite3_str_appendf(text, "INSERT INTO \"%w\" VALUES (?", table);
    for (size_t i = 1; i < count; i++)
        sqlite3_str_appendall(text, ", ?");
    sqlite3_str_appendall(text, ")");
    return use_text(database, text, &database->insert, err);
}

static int bind(struct tw_database *database, int place, struct tw_cell cell)
{
    sqlite3_stmt *insert = database->insert;

    switch (cell.type) {
    case TW_CELL_NULL:
        return sqlite3_bind_null(insert, place);
    case TW_CELL_REAL:
        return sqlite3_bind_double(insert, place, cell.real);
    case TW_CELL_BLOB:
        return sqlite3_bind_blob64(insert, place, cell.text.data, cell.text.size, SQLITE_STATIC);
    case TW_CELL_TEXT: /* Drivers refuse a whole result for one bad byte. */
        database->text.size = 0;
        tw_buffer_add_utf8(&database->text, cell.text);
        return sqlite3_bind_text64(insert, place, tw_buffer_str(&database->text).data,
                                   database->text.size, SQLITE_TRANSIENT, SQLITE_UTF8);
    default:
        return sqlite3_bind_int64(insert, place, cell.integer);
    }
}

static bool insert_row(void *context, const struct tw_cell *cells, size_t count,
                       struct tw_error *err)
{
    struct tw_database *database = context;
    int result = sqlite3_reset(database->insert);

    for (size_t i = 0; result == SQLITE_OK && i < count; i++)
        result = bind(database, (int)i + 1, cells[i]);
    return tw_buffer_check(&database->text, err) &&
           check(database, result == SQLITE_OK ? sqlite3_step(database->insert) : result, err);
}

bool tw_database_add(struct tw_database *database, const char *table, const struct tw_rowset *rows,
                     struct tw_error *err)
{
    bool ok = create_table(database, table, rows, err) &&
              prepare_insert(database, table, rows->columns.count, err) &&
              tw_rowset_replay(rows, &(struct tw_sql_sink){ NULL, insert_row, database }, err);

    sqlite3_finalize(database->insert);
    database->insert = NULL;
    return ok;
}

bool tw_database_finish(struct tw_database *database, struct tw_error *err)
{
    return execute(database, "COMMIT", err);
}

bool tw_is_exported_database(const char *path)
{
    int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    char id[sizeof APPLICATION_ID] = "";
    bool is_ours = fd >= 0 && pread(fd, id, sizeof id - 1, APPLICATION_ID_AT) > 0 &&
                   strcmp(id, APPLICATION_ID) == 0;

    tw_close(fd);
    return is_ours;
}
