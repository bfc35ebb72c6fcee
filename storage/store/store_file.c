/* A file is written in three steps: SQLite creates the tables, the B-tree writer fills `blocks`,
 * and at the commit SQLite fills `parts`. */
#include <errno.h>
#include <sqlite3.h>
#include <stdio.h>

#include "base/hash.h"
#include "storage/store/descriptor_vfs.h"
#include "storage/store/state.h"

enum { APPLICATION_ID = 0x54577374 }; /* "TWst" in ASCII. */

/* No journal and no locks: one writer, and a file that only gets its name once it is whole. */
static const char lockless_vfs[] = "unix-none";
#define BEGIN_WRITING "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; BEGIN;"
/* The layout that storage/store/pages.h relies on, whatever defaults SQLite was built with.
 * auto_vacuum would add pointer-map pages, the first on page 2, where the root of `blocks` must be.
 */
#define PAGE_LAYOUT "PRAGMA page_size = 16384; PRAGMA auto_vacuum = NONE;"
static const char schema[] = PAGE_LAYOUT BEGIN_WRITING
    "CREATE TABLE blocks (id INTEGER PRIMARY KEY, checksum INTEGER NOT NULL, bytes BLOB NOT NULL);"
    "CREATE TABLE parts (name TEXT PRIMARY KEY, block INTEGER NOT NULL) WITHOUT ROWID;"
    "CREATE TABLE about (key TEXT NOT NULL, value NOT NULL);"; /* No index, so it takes one page. */

struct connection {
    struct tw_store *store;
    sqlite3 *db; /* Close it also after a failure to connect. */
};

/* Altered bytes can make SQLite say almost anything, and a bad sector is damage too. */
static bool fail_sqlite(const struct connection *connection, const char *action,
                        struct tw_error *err)
{
    const struct tw_store *store = connection->store;
    sqlite3 *db = connection->db;
    int code = sqlite3_errcode(db);

    if (code == SQLITE_NOMEM || sqlite3_extended_errcode(db) == SQLITE_IOERR_NOMEM)
        return tw_fail_memory(err);
    if (!store->draft) {
        tw_store_fail_damaged(store, err);
        return tw_fail(err, err->code, "%.400s: %s", err->message, sqlite3_errmsg(db));
    }
    errno = code == SQLITE_FULL ? ENOSPC : code == SQLITE_IOERR ? sqlite3_system_errno(db) : 0;
    if (errno)
        return tw_fail_errno(err, TW_ERR_IO, "cannot %s the index '%s'", action, store->path);
    return tw_fail(err, TW_ERR_IO, "cannot %s the index '%s': %s", action, store->path,
                   sqlite3_errmsg(db));
}

/* By default, each connection would start by clearing memory for 20 pages and for small objects. */
static bool connect_to(struct connection *connection, const char *path, int flags, const char *vfs,
                       const char *setup, struct tw_error *err)
{
    return (sqlite3_open_v2(path, &connection->db, flags | SQLITE_OPEN_NOMUTEX, vfs) == SQLITE_OK &&
            sqlite3_exec(connection->db, setup, NULL, NULL, NULL) == SQLITE_OK) ||
           fail_sqlite(connection, "open", err);
}

static bool connect_to_draft(struct connection *connection, const char *setup, struct tw_error *err)
{
    return connect_to(connection, connection->store->draft->temporary_path, SQLITE_OPEN_READWRITE,
                      lockless_vfs, setup, err);
}

/* One long transaction spares SQLite a look at the file's header for each block. */
static bool connect_to_descriptor(struct connection *connection, int fd, struct tw_error *err)
{
    char number[16];

    snprintf(number, sizeof number, "%d", fd);
    return connect_to(connection, number, SQLITE_OPEN_READONLY, tw_descriptor_vfs(),
                      "PRAGMA cache_size = -1024; BEGIN", err);
}

/* The seal is a hash of what the blocks' checksums do not cover: the table `parts`, and the number
 * of blocks. It is kept as the file's `user_version`. This also sets `parts` and `last_id`. */
static bool compute_seal(const struct connection *connection, int32_t *seal, struct tw_error *err)
{
    static const char sql[] =
        "SELECT name, block FROM parts UNION ALL SELECT '', max(id) FROM blocks";
    struct tw_store *store = connection->store;
    sqlite3_stmt *rows = NULL;
    uint64_t hash = 0;
    int result = sqlite3_prepare_v2(connection->db, sql, -1, &rows, NULL);

    tw_buffer_clear(&store->parts);
    while (rows && (result = sqlite3_step(rows)) == SQLITE_ROW) {
        const char *name = sqlite3_column_blob(rows, 0);
        struct tw_str text = { name ? name : "", name ? (size_t)sqlite3_column_bytes(rows, 0) : 0 };

        store->last_id = (tw_block_id)sqlite3_column_int64(rows, 1);
        hash = tw_hash_pair(hash + store->last_id, tw_hash(text, TW_HASH_STABLE), TW_HASH_STABLE);
        if (text.size) {
            tw_buffer_add_sized(&store->parts, text);
            tw_buffer_add_varint(&store->parts, store->last_id);
        }
    }
    *seal = (int32_t)(hash & INT32_MAX);
    bool ok = result == SQLITE_DONE || fail_sqlite(connection, "use", err);

    sqlite3_finalize(rows);
    return ok && tw_buffer_check(&store->parts, err);
}

static bool read_pragma(const struct connection *connection, const char *sql, int32_t *value,
                        struct tw_error *err)
{
    sqlite3_stmt *row = NULL;
    bool ok = (sqlite3_prepare_v2(connection->db, sql, -1, &row, NULL) == SQLITE_OK &&
               sqlite3_step(row) == SQLITE_ROW) ||
              fail_sqlite(connection, "open", err);

    *value = ok ? sqlite3_column_int(row, 0) : 0;
    sqlite3_finalize(row);
    return ok;
}

/* The files of Tracewell 0.1 have the id 0. The seal tells those from other databases. */
bool tw_store_file_load(struct tw_store *store, int fd, struct tw_error *err)
{
    struct connection connection = { store };
    int32_t id, seal, stored;
    bool ok =
        connect_to_descriptor(&connection, fd, err) &&
        read_pragma(&connection, "PRAGMA application_id", &id, err) &&
        (id == APPLICATION_ID || id == 0 ||
         tw_fail(err, TW_ERR_CORRUPT, "'%s' is a database of another application", store->path)) &&
        compute_seal(&connection, &seal, err) &&
        read_pragma(&connection, "PRAGMA user_version", &stored, err) &&
        (stored == seal || tw_store_fail_damaged(store, err));

    sqlite3_close(connection.db);
    return ok;
}

bool tw_store_file_begin(struct tw_store *store, struct tw_error *err)
{
    const struct tw_store_about *about = &store->draft->about;
    struct connection connection = { store };
    char *setup = sqlite3_mprintf(
        "%s PRAGMA application_id = %d;"
        "INSERT INTO about SELECT * FROM (VALUES"
        "    ('product', 'Tracewell'), ('product_version', '" TW_VERSION "'),"
        "    ('holds', %Q), ('analysis', %Q), ('version', nullif(%u, 0)), ('source', %Q),"
        "    ('format', 'docs/storage-format.md, in the documentation of Tracewell')"
        ") WHERE column2 NOT NULL; COMMIT",
        schema, APPLICATION_ID, about->holds, about->analysis, about->version, about->source);
    bool ok = setup ? connect_to_draft(&connection, setup, err) : tw_fail_memory(err);

    sqlite3_free(setup);
    sqlite3_close(connection.db);
    return ok;
}

static bool store_parts(const struct connection *connection, struct tw_error *err)
{
    struct tw_decoder in = tw_buffer_decoder(&connection->store->parts);
    sqlite3_stmt *insert = NULL;
    bool ok = sqlite3_prepare_v2(connection->db, "INSERT INTO parts VALUES (?, ?)", -1, &insert,
                                 NULL) == SQLITE_OK;

    while (ok && tw_decoder_left(&in)) {
        struct tw_str name = tw_decode_sized(&in);

        sqlite3_reset(insert);
        sqlite3_bind_text(insert, 1, name.data, (int)name.size, SQLITE_STATIC);
        sqlite3_bind_int64(insert, 2, (int64_t)tw_decode_varint(&in));
        ok = sqlite3_step(insert) == SQLITE_DONE;
    }
    ok = ok || fail_sqlite(connection, "write", err);
    sqlite3_finalize(insert);
    return ok;
}

bool tw_store_file_finish(struct tw_store *store, struct tw_error *err)
{
    struct connection connection = { store };
    char sql[64];
    int32_t seal = 0;
    bool ok = connect_to_draft(&connection, BEGIN_WRITING, err) && store_parts(&connection, err) &&
              compute_seal(&connection, &seal, err);

    snprintf(sql, sizeof sql, "PRAGMA user_version = %d; COMMIT", (int)seal);
    ok = ok && (sqlite3_exec(connection.db, sql, NULL, NULL, NULL) == SQLITE_OK ||
                fail_sqlite(&connection, "write", err));
    sqlite3_close(connection.db);
    return ok;
}

static bool read_block(const struct connection *connection, sqlite3_stmt *select, tw_block_id id,
                       struct tw_buffer *bytes, struct tw_error *err)
{
    sqlite3_reset(select);
    sqlite3_bind_int64(select, 1, id);
    int result = sqlite3_step(select);

    if (result != SQLITE_ROW)
        return result == SQLITE_DONE ? tw_store_fail_damaged(connection->store, err)
                                     : fail_sqlite(connection, "read", err);
    const void *blob = sqlite3_column_blob(select, 1);

    tw_buffer_clear(bytes);
    tw_buffer_add(bytes, blob, blob ? (size_t)sqlite3_column_bytes(select, 1) : 0);
    bytes->failed |= !blob && sqlite3_errcode(connection->db) == SQLITE_NOMEM;
    return tw_buffer_check(bytes, err) &&
           (tw_block_checksum(id, tw_buffer_str(bytes)) == sqlite3_column_int64(select, 0) ||
            tw_store_fail_damaged(connection->store, err));
}

bool tw_store_file_read(struct tw_store *store, int fd, tw_block_id first, tw_block_id last,
                        struct tw_buffer *bytes, const atomic_bool *cancel, struct tw_error *err)
{
    struct connection connection = { store };
    sqlite3_stmt *select = NULL;
    bool ok = connect_to_descriptor(&connection, fd, err) &&
              (sqlite3_prepare_v2(connection.db, "SELECT checksum, bytes FROM blocks WHERE id = ?",
                                  -1, &select, NULL) == SQLITE_OK ||
               fail_sqlite(&connection, "open", err));

    for (uint64_t id = first; ok && id <= last; id++)
        ok = tw_go_on(cancel, err) && read_block(&connection, select, (tw_block_id)id, bytes, err);
    sqlite3_finalize(select);
    sqlite3_close(connection.db);
    return ok;
}
