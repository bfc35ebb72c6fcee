#include "storage/catalog/catalog.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/text/units.h"
#include "storage/catalog/migrations.h"
#include "storage/catalog/statements.h"

enum { BUSY_TIMEOUT_MS = 5000 };

#define NOW "strftime('%Y-%m-%dT%H:%M:%SZ')"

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
            tw_catalog_run(catalog, "PRAGMA journal_mode = WAL", NULL, err) &&
            tw_catalog_run(catalog, "PRAGMA synchronous = FULL", NULL, err) &&
            tw_catalog_run(catalog, "PRAGMA foreign_keys = ON", NULL, err) &&
            tw_sync_parent(path, err) && find_home(catalog, path, err))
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

static bool list_traces(struct tw_catalog *catalog, const char *sql, tw_trace_rows *traces,
                        struct tw_error *err)
{
    sqlite3_stmt *rows = tw_catalog_prepare(catalog, sql, NULL, err);
    enum tw_step step;

    while ((step = tw_catalog_step(catalog, rows, err)) == TW_STEP_ITEM) {
        struct tw_path path;
        struct tw_trace_row row = { tw_column_uuid(rows, 0), tw_column_text(rows, 1), path.text,
                                    tw_column_uuid(rows, 3), tw_column_text(rows, 4) };

        if (!tw_column_path(catalog, rows, 2, &path, err))
            break;
        if (!row.folder.text[0])
            row.folder = tw_uuid_from_name(tw_str_of(path.text));
        if (!tw_trace_rows_append(traces, &row, err))
            break;
    }
    sqlite3_finalize(rows);
    return step == TW_STEP_END;
}

#define TRACES "SELECT uuid, name, path, folder, fingerprint FROM traces"

bool tw_catalog_list_traces(struct tw_catalog *catalog, tw_trace_rows *traces, struct tw_error *err)
{
    return list_traces(catalog, TRACES " ORDER BY position", traces, err);
}

bool tw_catalog_list_unsurveyed(struct tw_catalog *catalog, tw_trace_rows *unindexed,
                                tw_trace_rows *unmeasured, struct tw_error *err)
{
    return list_traces(catalog, TRACES " WHERE events < 0 AND error = ''", unindexed, err) &&
           list_traces(catalog, TRACES " WHERE bytes < 0 AND error = ''", unmeasured, err);
}

static bool read_members(struct tw_catalog *catalog, struct tw_experiment_row *row,
                         struct tw_error *err)
{
    return tw_catalog_list_uuids(
        catalog, "SELECT trace FROM experiment_traces WHERE experiment = ? ORDER BY position",
        TW_BINDING(row->uuid.text), &row->traces, err);
}

bool tw_catalog_each_experiment(struct tw_catalog *catalog,
                                bool (*visit)(void *context, const struct tw_experiment_row *row,
                                              struct tw_error *err),
                                void *context, struct tw_error *err)
{
    sqlite3_stmt *rows = tw_catalog_prepare(
        catalog, "SELECT uuid, name, omits_time_base FROM experiments ORDER BY position", NULL,
        err);
    enum tw_step step = TW_STEP_END;
    bool ok = true;

    while (ok && (step = tw_catalog_step(catalog, rows, err)) == TW_STEP_ITEM) {
        struct tw_experiment_row row = { .uuid = tw_column_uuid(rows, 0),
                                         .name = tw_column_text(rows, 1),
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
        sqlite3_stmt *taken =
            tw_catalog_prepare(catalog,
                               "SELECT 1 FROM given_uuids WHERE uuid = ?1 AND contents != ?2"
                               " UNION ALL SELECT 1 FROM traces WHERE uuid = ?1"
                               " UNION ALL SELECT 1 FROM experiments WHERE uuid = ?1",
                               TW_BINDING(uuid->text, contents), err);
        enum tw_step step = tw_catalog_step(catalog, taken, err);
        char next[2 * sizeof uuid->text];

        sqlite3_finalize(taken);
        if (step != TW_STEP_ITEM)
            return step == TW_STEP_END &&
                   tw_catalog_run(catalog, "INSERT OR IGNORE INTO given_uuids VALUES (?, ?)",
                                  TW_BINDING(uuid->text, contents), err);
        snprintf(next, sizeof next, "%s%s", uuid->text,
                 tw_uuid_from_name(tw_str_of(contents)).text);
        *uuid = tw_uuid_from_name(tw_str_of(next));
    }
}

bool tw_catalog_add_trace(struct tw_catalog *catalog, struct tw_trace_row *row,
                          const struct tw_trace_arrival *arrival, struct tw_error *err)
{
    struct tw_label bytes = tw_label_integer(arrival->bytes);
    bool ok =
        tw_catalog_begin(catalog, !arrival->defers_sync, err) &&
        give_uuid(catalog, arrival->key, arrival->contents, &row->uuid, err) &&
        tw_catalog_run(catalog,
                       "INSERT INTO traces (uuid, name, path, folder, fingerprint, owner,"
                       " bytes, added) VALUES (?, ?, ?, ?, ?, ?, ?, " NOW ")",
                       TW_BINDING(row->uuid.text, row->name, stored_path(catalog, row->path),
                                  row->folder.text, row->fingerprint, arrival->owner, bytes.text),
                       err);

    return tw_catalog_end(catalog, ok, err);
}

bool tw_catalog_add_experiment(struct tw_catalog *catalog, struct tw_experiment_row *row,
                               const char *contents, const char *owner, struct tw_error *err)
{
    bool ok =
        tw_catalog_begin(catalog, true, err) &&
        give_uuid(catalog, row->name, contents, &row->uuid, err) &&
        tw_catalog_run(
            catalog, "INSERT INTO experiments (uuid, name, owner, added) VALUES (?, ?, ?, " NOW ")",
            TW_BINDING(row->uuid.text, row->name, owner), err);

    for (size_t i = 0; ok && i < row->traces.count; i++)
        ok = tw_catalog_run(catalog,
                            "INSERT INTO experiment_traces (experiment, trace) VALUES (?, ?)",
                            TW_BINDING(row->uuid.text, row->traces.items[i].text), err);
    return tw_catalog_end(catalog, ok, err);
}

bool tw_catalog_remove_trace(struct tw_catalog *catalog, const char *uuid, struct tw_error *err)
{
    return tw_catalog_run(catalog, "DELETE FROM traces WHERE uuid = ?", TW_BINDING(uuid), err);
}

bool tw_catalog_remove_experiment(struct tw_catalog *catalog, const char *uuid, tw_uuids *purged,
                                  struct tw_error *err)
{
    bool ok =
        tw_catalog_begin(catalog, true, err) &&
        (!purged || tw_catalog_list_uuids(
                        catalog,
                        "SELECT trace FROM experiment_traces AS own WHERE experiment = ?1 AND NOT"
                        " EXISTS (SELECT 1 FROM experiment_traces WHERE trace = own.trace AND"
                        " experiment != ?1)",
                        TW_BINDING(uuid), purged, err)) &&
        tw_catalog_run(catalog, "DELETE FROM experiments WHERE uuid = ?", TW_BINDING(uuid), err);

    for (size_t i = 0; ok && purged && i < purged->count; i++)
        ok = tw_catalog_remove_trace(catalog, purged->items[i].text, err);
    return tw_catalog_end(catalog, ok, err);
}

bool tw_catalog_each_bookmark(struct tw_catalog *catalog, const char *experiment, const char *uuid,
                              void (*visit)(void *context, const struct tw_bookmark_row *row),
                              void *context, struct tw_error *err)
{
    sqlite3_stmt *rows = tw_catalog_prepare(
        catalog,
        "SELECT uuid, name, start_ns, end_ns, note FROM bookmarks"
        " WHERE experiment = ?1 AND (?2 IS NULL OR uuid = lower(?2)) ORDER BY position",
        TW_BINDING(experiment, uuid), err);
    enum tw_step step;

    while ((step = tw_catalog_step(catalog, rows, err)) == TW_STEP_ITEM) {
        struct tw_range range = { sqlite3_column_int64(rows, 2), sqlite3_column_int64(rows, 3) };

        visit(context, &(struct tw_bookmark_row){ tw_column_uuid(rows, 0), tw_column_text(rows, 1),
                                                  range, tw_column_text(rows, 4) });
    }
    sqlite3_finalize(rows);
    return step == TW_STEP_END;
}

bool tw_catalog_put_bookmark(struct tw_catalog *catalog, const char *experiment,
                             const struct tw_bookmark_row *row, struct tw_error *err)
{
    struct tw_label start = tw_label_integer(row->range.start_ns);
    struct tw_label end = tw_label_integer(row->range.end_ns);

    return tw_catalog_run(
        catalog,
        "INSERT INTO bookmarks (uuid, name, start_ns, end_ns, experiment, note)"
        " VALUES (?1, ?2, ?3, ?4, ?5, coalesce(?6, ''))"
        " ON CONFLICT (uuid) DO UPDATE SET name = ?2, start_ns = ?3, end_ns = ?4,"
        " note = coalesce(?6, note)",
        TW_BINDING(row->uuid.text, row->name, start.text, end.text, experiment, row->note), err);
}

bool tw_catalog_remove_bookmark(struct tw_catalog *catalog, const char *uuid, struct tw_error *err)
{
    return tw_catalog_run(catalog, "DELETE FROM bookmarks WHERE uuid = ?", TW_BINDING(uuid), err);
}

bool tw_catalog_each_config(struct tw_catalog *catalog, const char *experiment,
                            bool (*visit)(void *context, const struct tw_config_row *row,
                                          struct tw_error *err),
                            void *context, struct tw_error *err)
{
    sqlite3_stmt *rows =
        tw_catalog_prepare(catalog,
                           "SELECT uuid, type, name, description, parent, parameters"
                           " FROM configurations WHERE experiment IS ? ORDER BY position",
                           TW_BINDING(experiment), err);
    enum tw_step step;

    while ((step = tw_catalog_step(catalog, rows, err)) == TW_STEP_ITEM) {
        struct tw_config_row row = { tw_column_uuid(rows, 0), tw_column_text(rows, 1),
                                     tw_column_text(rows, 2), tw_column_text(rows, 3),
                                     tw_column_text(rows, 4), tw_column_text(rows, 5) };

        if (!visit(context, &row, err))
            break;
    }
    sqlite3_finalize(rows);
    return step == TW_STEP_END;
}

bool tw_catalog_put_config(struct tw_catalog *catalog, const char *experiment,
                           const struct tw_config_row *row, struct tw_error *err)
{
    return tw_catalog_run(
        catalog,
        "INSERT INTO configurations (uuid, type, name, description, parent, parameters,"
        " experiment) VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7)"
        " ON CONFLICT (uuid) DO UPDATE SET name = ?3, description = ?4, parameters = ?6",
        TW_BINDING(row->id.text, row->type, row->name, row->description, row->parent,
                   row->parameters, experiment),
        err);
}

bool tw_catalog_remove_configs(struct tw_catalog *catalog, const tw_uuids *ids,
                               struct tw_error *err)
{
    bool ok = tw_catalog_begin(catalog, true, err);

    for (size_t i = 0; ok && i < ids->count; i++)
        ok = tw_catalog_run(catalog, "DELETE FROM configurations WHERE uuid = ?",
                            TW_BINDING(ids->items[i].text), err);
    return tw_catalog_end(catalog, ok, err);
}

bool tw_catalog_each_token(struct tw_catalog *catalog, const char *sha256,
                           void (*visit)(void *context, const struct tw_token_row *row),
                           void *context, struct tw_error *err)
{
    sqlite3_stmt *rows =
        tw_catalog_prepare(catalog,
                           sha256 ? "SELECT name, role, created FROM tokens WHERE sha256 = ?"
                                  : "SELECT name, role, created FROM tokens ORDER BY position",
                           TW_BINDING(sha256), err);
    enum tw_step step;

    while ((step = tw_catalog_step(catalog, rows, err)) == TW_STEP_ITEM)
        visit(context, &(struct tw_token_row){ tw_column_text(rows, 0), tw_column_text(rows, 1),
                                               tw_column_text(rows, 2) });
    sqlite3_finalize(rows);
    return step == TW_STEP_END;
}

bool tw_catalog_add_token(struct tw_catalog *catalog, const char *name, const char *role,
                          const char *sha256, struct tw_error *err)
{
    return tw_catalog_run(catalog,
                          "INSERT INTO tokens (name, role, sha256, created) "
                          "VALUES (?, ?, ?, " NOW ") ON CONFLICT (name) DO NOTHING",
                          TW_BINDING(name, role, sha256), err) &&
           (sqlite3_changes(catalog->db) ||
            tw_fail(err, TW_ERR_CONFLICT, "there is already a token named '%s'", name));
}

bool tw_catalog_remove_token(struct tw_catalog *catalog, const char *name, struct tw_error *err)
{
    return tw_catalog_run(catalog, "DELETE FROM tokens WHERE name = ?", TW_BINDING(name), err) &&
           (sqlite3_changes(catalog->db) ||
            tw_fail(err, TW_ERR_NOT_FOUND, "no token has that name"));
}
