#include "storage/catalog/catalog.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/os/files.h"
#include "base/text/units.h"
#include "storage/catalog/migrations.h"

enum { BUSY_TIMEOUT_MS = 5000 };

struct tw_catalog {
    sqlite3 *db;
    /* Its folder, with a last slash. Uploads in it are stored by relative paths, so it can move. */
    struct tw_path home;
};

/* The text parameters of a statement. Those from the first NULL on are null. */
#define BINDING(...) ((const char *const[]){ __VA_ARGS__, NULL })

static bool fail_sqlite(const struct tw_catalog *catalog, struct tw_error *err)
{
    /* SQLite keeps no cause for a failed sync. */
    if (sqlite3_errcode(catalog->db) == SQLITE_IOERR && (errno == ENOSPC || errno == EDQUOT))
        return tw_fail_errno(err, TW_ERR_IO, "cannot write the catalog");
    return tw_fail(err, TW_ERR_IO, "cannot use the catalog: %s", sqlite3_errmsg(catalog->db));
}

static sqlite3_stmt *prepare(struct tw_catalog *catalog, const char *sql, const char *const *values,
                             struct tw_error *err)
{
    sqlite3_stmt *statement = NULL;

    if (sqlite3_prepare_v2(catalog->db, sql, -1, &statement, NULL) != SQLITE_OK) {
        fail_sqlite(catalog, err);
        return NULL;
    }
    for (int i = 0; values && values[i]; i++)
        sqlite3_bind_text(statement, i + 1, values[i], -1, SQLITE_STATIC);
    return statement;
}

static enum tw_step next_row(struct tw_catalog *catalog, sqlite3_stmt *statement,
                             struct tw_error *err)
{
    if (!statement)
        return TW_STEP_FAILED;
    errno = 0;
    int result = sqlite3_step(statement);

    if (result == SQLITE_DONE)
        return TW_STEP_END;
    for (int i = 0; result == SQLITE_ROW && i < sqlite3_column_count(statement); i++) {
        if (!sqlite3_column_text(statement, i))
            result = SQLITE_NOMEM;
    }
    if (result == SQLITE_ROW)
        return TW_STEP_ITEM;
    fail_sqlite(catalog, err);
    return TW_STEP_FAILED;
}

static bool run(struct tw_catalog *catalog, const char *sql, const char *const *values,
                struct tw_error *err)
{
    sqlite3_stmt *statement = prepare(catalog, sql, values, err);
    enum tw_step step = next_row(catalog, statement, err);

    sqlite3_finalize(statement);
    return step != TW_STEP_FAILED;
}

static bool end_transaction(struct tw_catalog *catalog, bool ok, struct tw_error *err)
{
    if (ok && run(catalog, "COMMIT", NULL, err))
        return true;
    sqlite3_exec(catalog->db, "ROLLBACK", NULL, NULL, NULL);
    return false;
}

static char *text_at(sqlite3_stmt *statement, int column)
{
    return (char *)sqlite3_column_text(statement, column);
}

static struct tw_uuid uuid_at(sqlite3_stmt *statement, int column)
{
    struct tw_uuid uuid;

    snprintf(uuid.text, sizeof uuid.text, "%s", text_at(statement, column));
    return uuid;
}

static bool find_home(struct tw_catalog *catalog, const char *path, struct tw_error *err)
{
    char *home = catalog->home.text;

    if (!tw_path_resolve(&catalog->home, path, err))
        return false;
    home[tw_path_base(home).data - home] = '\0';
    return true;
}

static const char *stored_path(const struct tw_catalog *catalog, const char *path)
{
    struct tw_str rest = tw_str_of(path);

    return tw_str_take(&rest, tw_str_of(catalog->home.text)) &&
                   tw_str_starts(rest, TW_STR("uploads/"))
               ? rest.data
               : path;
}

/* SQLite would let everyone read it, and gives its other files the same mode. One that exists is
 * not opened here, since closing it would drop this process's locks. */
static void keep_private(const char *path)
{
    static const char *const endings[] = { "", "-wal", "-shm" };
    struct tw_error too_long;
    struct tw_path file;

    tw_close(open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
    for (size_t i = 0; i < TW_ARRAY_LEN(endings); i++) {
        if (tw_path_format(&file, &too_long, "%s%s", path, endings[i]))
            chmod(file.text, 0600);
    }
}

struct tw_catalog *tw_catalog_open(const char *path, struct tw_error *err)
{
    struct tw_catalog *catalog = tw_alloc(1, sizeof *catalog, err);

    if (!catalog)
        return NULL;
    keep_private(path);
    if (sqlite3_open_v2(path, &catalog->db, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE, NULL) !=
        SQLITE_OK) {
        tw_error_set(err, TW_ERR_IO, "cannot open '%s': %s", path, sqlite3_errmsg(catalog->db));
    } else {
        sqlite3_busy_timeout(catalog->db, BUSY_TIMEOUT_MS);
        if (tw_migrate(catalog->db, &tw_catalog_migrations, err) &&
            run(catalog, "PRAGMA journal_mode = WAL", NULL, err) &&
            run(catalog, "PRAGMA synchronous = FULL", NULL, err) &&
            run(catalog, "PRAGMA foreign_keys = ON", NULL, err) && tw_sync_parent(path, err) &&
            find_home(catalog, path, err))
            return catalog;
    }
    tw_catalog_close(catalog);
    return NULL;
}

void tw_catalog_close(struct tw_catalog *catalog)
{
    if (!catalog)
        return;
    sqlite3_close(catalog->db);
    free(catalog);
}

bool tw_catalog_list_traces(struct tw_catalog *catalog, tw_trace_rows *traces, struct tw_error *err)
{
    sqlite3_stmt *rows = prepare(
        catalog, "SELECT uuid, name, path, folder, fingerprint FROM traces ORDER BY position", NULL,
        err);
    enum tw_step step;

    while ((step = next_row(catalog, rows, err)) == TW_STEP_ITEM) {
        const char *stored = text_at(rows, 2);
        struct tw_path path;
        struct tw_trace_row row = { uuid_at(rows, 0), text_at(rows, 1), path.text, uuid_at(rows, 3),
                                    text_at(rows, 4) };

        if (!tw_path_format(&path, err, "%s%s", stored[0] == '/' ? "" : catalog->home.text, stored))
            break;
        if (!row.folder.text[0])
            row.folder = tw_uuid_from_name(tw_str_of(path.text));
        if (!tw_trace_rows_append(traces, &row, err))
            break;
    }
    sqlite3_finalize(rows);
    return step == TW_STEP_END;
}

static bool read_members(struct tw_catalog *catalog, struct tw_experiment_row *row,
                         struct tw_error *err)
{
    sqlite3_stmt *rows = prepare(
        catalog, "SELECT trace FROM experiment_traces WHERE experiment = ? ORDER BY position",
        BINDING(row->uuid.text), err);
    enum tw_step step;

    while ((step = next_row(catalog, rows, err)) == TW_STEP_ITEM) {
        if (!tw_array_push(&row->traces, uuid_at(rows, 0))) {
            tw_fail_memory(err);
            break;
        }
    }
    sqlite3_finalize(rows);
    return step == TW_STEP_END;
}

bool tw_catalog_each_experiment(struct tw_catalog *catalog,
                                bool (*visit)(void *context, const struct tw_experiment_row *row,
                                              struct tw_error *err),
                                void *context, struct tw_error *err)
{
    sqlite3_stmt *rows =
        prepare(catalog, "SELECT uuid, name, omits_time_base FROM experiments ORDER BY position",
                NULL, err);
    enum tw_step step = TW_STEP_END;
    bool ok = true;

    while (ok && (step = next_row(catalog, rows, err)) == TW_STEP_ITEM) {
        struct tw_experiment_row row = { .uuid = uuid_at(rows, 0),
                                         .name = text_at(rows, 1),
                                         .omits_time_base = sqlite3_column_int(rows, 2) };

        ok = read_members(catalog, &row, err) && visit(context, &row, err);
        free(row.traces.items);
    }
    sqlite3_finalize(rows);
    return step == TW_STEP_END;
}

/* Within a transaction. Each further try depends on the contents, so they get the same one again.
 */
static bool give_uuid(struct tw_catalog *catalog, const char *key, const char *contents,
                      struct tw_uuid *uuid, struct tw_error *err)
{
    for (*uuid = tw_uuid_from_name(tw_str_of(key));;) {
        sqlite3_stmt *taken = prepare(catalog,
                                      "SELECT 1 FROM given_uuids WHERE uuid = ?1 AND contents != ?2"
                                      " UNION ALL SELECT 1 FROM traces WHERE uuid = ?1"
                                      " UNION ALL SELECT 1 FROM experiments WHERE uuid = ?1",
                                      BINDING(uuid->text, contents), err);
        enum tw_step step = next_row(catalog, taken, err);
        char next[2 * sizeof uuid->text];

        sqlite3_finalize(taken);
        if (step != TW_STEP_ITEM)
            return step == TW_STEP_END &&
                   run(catalog, "INSERT OR IGNORE INTO given_uuids VALUES (?, ?)",
                       BINDING(uuid->text, contents), err);
        snprintf(next, sizeof next, "%s%s", uuid->text,
                 tw_uuid_from_name(tw_str_of(contents)).text);
        *uuid = tw_uuid_from_name(tw_str_of(next));
    }
}

bool tw_catalog_add_trace(struct tw_catalog *catalog, struct tw_trace_row *row, const char *key,
                          const char *contents, struct tw_error *err)
{
    bool ok =
        run(catalog, "BEGIN IMMEDIATE", NULL, err) &&
        give_uuid(catalog, key, contents, &row->uuid, err) &&
        run(catalog,
            "INSERT INTO traces (uuid, name, path, folder, fingerprint) VALUES (?, ?, ?, ?, ?)",
            BINDING(row->uuid.text, row->name, stored_path(catalog, row->path), row->folder.text,
                    row->fingerprint),
            err);

    return end_transaction(catalog, ok, err);
}

bool tw_catalog_add_experiment(struct tw_catalog *catalog, struct tw_experiment_row *row,
                               const char *contents, struct tw_error *err)
{
    bool ok = run(catalog, "BEGIN IMMEDIATE", NULL, err) &&
              give_uuid(catalog, row->name, contents, &row->uuid, err) &&
              run(catalog, "INSERT INTO experiments (uuid, name) VALUES (?, ?)",
                  BINDING(row->uuid.text, row->name), err);

    for (size_t i = 0; ok && i < row->traces.count; i++)
        ok = run(catalog, "INSERT INTO experiment_traces (experiment, trace) VALUES (?, ?)",
                 BINDING(row->uuid.text, row->traces.items[i].text), err);
    return end_transaction(catalog, ok, err);
}

bool tw_catalog_remove_trace(struct tw_catalog *catalog, const char *uuid, struct tw_error *err)
{
    return run(catalog, "DELETE FROM traces WHERE uuid = ?", BINDING(uuid), err);
}

bool tw_catalog_remove_experiment(struct tw_catalog *catalog, const char *uuid,
                                  struct tw_error *err)
{
    return run(catalog, "DELETE FROM experiments WHERE uuid = ?", BINDING(uuid), err);
}

bool tw_catalog_each_bookmark(struct tw_catalog *catalog, const char *experiment, const char *uuid,
                              void (*visit)(void *context, const struct tw_bookmark_row *row),
                              void *context, struct tw_error *err)
{
    sqlite3_stmt *rows =
        prepare(catalog,
                "SELECT uuid, name, start_ns, end_ns, note FROM bookmarks"
                " WHERE experiment = ?1 AND (?2 IS NULL OR uuid = lower(?2)) ORDER BY position",
                BINDING(experiment, uuid), err);
    enum tw_step step;

    while ((step = next_row(catalog, rows, err)) == TW_STEP_ITEM) {
        struct tw_range range = { sqlite3_column_int64(rows, 2), sqlite3_column_int64(rows, 3) };

        visit(context, &(struct tw_bookmark_row){ uuid_at(rows, 0), text_at(rows, 1), range,
                                                  text_at(rows, 4) });
    }
    sqlite3_finalize(rows);
    return step == TW_STEP_END;
}

bool tw_catalog_put_bookmark(struct tw_catalog *catalog, const char *experiment,
                             const struct tw_bookmark_row *row, struct tw_error *err)
{
    struct tw_label start = tw_label_integer(row->range.start_ns);
    struct tw_label end = tw_label_integer(row->range.end_ns);

    return run(catalog,
               "INSERT INTO bookmarks (uuid, name, start_ns, end_ns, experiment, note)"
               " VALUES (?1, ?2, ?3, ?4, ?5, coalesce(?6, ''))"
               " ON CONFLICT (uuid) DO UPDATE"
               " SET name = ?2, start_ns = ?3, end_ns = ?4, note = coalesce(?6, note)",
               BINDING(row->uuid.text, row->name, start.text, end.text, experiment, row->note),
               err);
}

bool tw_catalog_remove_bookmark(struct tw_catalog *catalog, const char *uuid, struct tw_error *err)
{
    return run(catalog, "DELETE FROM bookmarks WHERE uuid = ?", BINDING(uuid), err);
}

bool tw_catalog_each_config(struct tw_catalog *catalog, const char *experiment,
                            bool (*visit)(void *context, const struct tw_config_row *row,
                                          struct tw_error *err),
                            void *context, struct tw_error *err)
{
    sqlite3_stmt *rows = prepare(catalog,
                                 "SELECT uuid, type, name, description, parent, parameters"
                                 " FROM configurations WHERE experiment IS ? ORDER BY position",
                                 BINDING(experiment), err);
    enum tw_step step;

    while ((step = next_row(catalog, rows, err)) == TW_STEP_ITEM) {
        struct tw_config_row row = { uuid_at(rows, 0), text_at(rows, 1), text_at(rows, 2),
                                     text_at(rows, 3), text_at(rows, 4), text_at(rows, 5) };

        if (!visit(context, &row, err))
            break;
    }
    sqlite3_finalize(rows);
    return step == TW_STEP_END;
}

bool tw_catalog_put_config(struct tw_catalog *catalog, const char *experiment,
                           const struct tw_config_row *row, struct tw_error *err)
{
    return run(catalog,
               "INSERT INTO configurations (uuid, type, name, description, parent, parameters,"
               " experiment) VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7)"
               " ON CONFLICT (uuid) DO UPDATE SET name = ?3, description = ?4, parameters = ?6",
               BINDING(row->id.text, row->type, row->name, row->description, row->parent,
                       row->parameters, experiment),
               err);
}

bool tw_catalog_remove_configs(struct tw_catalog *catalog, const tw_uuids *ids,
                               struct tw_error *err)
{
    bool ok = run(catalog, "BEGIN IMMEDIATE", NULL, err);

    for (size_t i = 0; ok && i < ids->count; i++)
        ok = run(catalog, "DELETE FROM configurations WHERE uuid = ?", BINDING(ids->items[i].text),
                 err);
    return end_transaction(catalog, ok, err);
}

bool tw_catalog_each_token(struct tw_catalog *catalog, const char *sha256,
                           void (*visit)(void *context, const struct tw_token_row *row),
                           void *context, struct tw_error *err)
{
    sqlite3_stmt *rows =
        prepare(catalog,
                sha256 ? "SELECT name, role, created FROM tokens WHERE sha256 = ?"
                       : "SELECT name, role, created FROM tokens ORDER BY position",
                BINDING(sha256), err);
    enum tw_step step;

    while ((step = next_row(catalog, rows, err)) == TW_STEP_ITEM)
        visit(context,
              &(struct tw_token_row){ text_at(rows, 0), text_at(rows, 1), text_at(rows, 2) });
    sqlite3_finalize(rows);
    return step == TW_STEP_END;
}

bool tw_catalog_add_token(struct tw_catalog *catalog, const char *name, const char *role,
                          const char *sha256, struct tw_error *err)
{
    return run(catalog,
               "INSERT INTO tokens (name, role, sha256, created) "
               "VALUES (?, ?, ?, strftime('%Y-%m-%dT%H:%M:%SZ')) ON CONFLICT (name) DO NOTHING",
               BINDING(name, role, sha256), err) &&
           (sqlite3_changes(catalog->db) ||
            tw_fail(err, TW_ERR_CONFLICT, "there is already a token named '%s'", name));
}

bool tw_catalog_remove_token(struct tw_catalog *catalog, const char *name, struct tw_error *err)
{
    return run(catalog, "DELETE FROM tokens WHERE name = ?", BINDING(name), err) &&
           (sqlite3_changes(catalog->db) ||
            tw_fail(err, TW_ERR_NOT_FOUND, "no token has that name"));
}
