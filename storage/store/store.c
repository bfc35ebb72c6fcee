#include "storage/store/store.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/array.h"
#include "base/assert.h"
#include "base/encoding/checksum.h"
#include "base/os/files.h"
#include "base/os/syncer.h"
#include "storage/store/btree_reader.h"
#include "storage/store/btree_writer.h"
#include "storage/store/descriptor_vfs.h"

#define UNSYNCED_BYTES TW_MIB(8)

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

struct part {
    char *name;
    tw_block_id block;
};

/* A file is written in three steps: SQLite creates the tables, the B-tree writer fills `blocks`,
 * and at the commit SQLite fills `parts`. */
struct tw_store {
    pthread_mutex_t lock;
    sqlite3 *db;
    sqlite3_stmt *select;
    struct tw_btree_writer *writer; /* Until the commit, which also stores `parts`. */
    TW_ARRAY(struct part) parts;
    struct tw_btree_reader *reader; /* Only for a file that was opened for reading. */
    char *path;
    char *temporary_path; /* NULL once committed or abandoned. */
    int fd;
    tw_block_id last_id;
    struct tw_syncer syncer;
    size_t unsynced_bytes;
    bool is_read_only;
    atomic_bool is_damaged;
};

static bool fail_damaged(const struct tw_store *store, struct tw_error *err)
{
    atomic_store(&((struct tw_store *)store)->is_damaged, true);
    return tw_fail(err, TW_ERR_CORRUPT, "the index '%s' is damaged", store->path);
}

/* Altered bytes can make SQLite say almost anything, and a bad sector is damage too. */
static bool fail_sqlite(const struct tw_store *store, const char *action, struct tw_error *err)
{
    int code = sqlite3_errcode(store->db);

    if (code == SQLITE_NOMEM || sqlite3_extended_errcode(store->db) == SQLITE_IOERR_NOMEM)
        return tw_fail_memory(err);
    if (store->is_read_only) {
        fail_damaged(store, err);
        return tw_fail(err, err->code, "%.400s: %s", err->message, sqlite3_errmsg(store->db));
    }
    errno = code == SQLITE_FULL    ? ENOSPC
            : code == SQLITE_IOERR ? sqlite3_system_errno(store->db)
                                   : 0;
    if (errno)
        return tw_fail_errno(err, TW_ERR_IO, "cannot %s the index '%s'", action, store->path);
    return tw_fail(err, TW_ERR_IO, "cannot %s the index '%s': %s", action, store->path,
                   sqlite3_errmsg(store->db));
}

static bool fail_writer(const struct tw_store *store, const char *action, struct tw_error *err)
{
    return errno == ENOMEM
               ? tw_fail_memory(err)
               : tw_fail_errno(err, TW_ERR_IO, "cannot %s the index '%s'", action, store->path);
}

static struct tw_store *allocate(const char *path, struct tw_error *err)
{
    struct tw_store *store = tw_alloc(1, sizeof *store, err);

    if (!store)
        return NULL;
    pthread_mutex_init(&store->lock, NULL);
    store->fd = -1;
    store->path = strdup(path);
    if (store->path)
        return store;
    tw_fail_memory(err);
    tw_store_close(store);
    return NULL;
}

static bool connect_to(struct tw_store *store, const char *path, int flags, const char *setup,
                       struct tw_error *err)
{
    const char *vfs = flags & SQLITE_OPEN_READONLY ? tw_descriptor_vfs() : lockless_vfs;

    if (sqlite3_open_v2(path, &store->db, flags | SQLITE_OPEN_NOMUTEX, vfs) != SQLITE_OK ||
        sqlite3_exec(store->db, setup, NULL, NULL, NULL) != SQLITE_OK ||
        sqlite3_prepare_v2(store->db, "SELECT checksum, bytes FROM blocks WHERE id = ?", -1,
                           &store->select, NULL) != SQLITE_OK)
        return fail_sqlite(store, "open", err);
    return true;
}

static void disconnect(struct tw_store *store)
{
    sqlite3_finalize(store->select);
    sqlite3_close(store->db);
    store->select = NULL;
    store->db = NULL;
}

/* The seal is a hash of what the blocks' checksums do not cover: the table `parts`, and the number
 * of blocks. It is kept as the file's `user_version`. This also sets `last_id`. */
static bool compute_seal(struct tw_store *store, int32_t *seal, struct tw_error *err)
{
    static const char sql[] =
        "SELECT name, block FROM parts UNION ALL SELECT '', max(id) FROM blocks";
    sqlite3_stmt *rows = NULL;
    uint64_t hash = 0;
    int result = sqlite3_prepare_v2(store->db, sql, -1, &rows, NULL);

    while (rows && (result = sqlite3_step(rows)) == SQLITE_ROW) {
        const char *name = sqlite3_column_blob(rows, 0);
        struct tw_str text = { name ? name : "", name ? (size_t)sqlite3_column_bytes(rows, 0) : 0 };

        store->last_id = (tw_block_id)sqlite3_column_int64(rows, 1);
        hash = tw_hash_pair(hash + store->last_id, tw_hash(text, TW_HASH_STABLE), TW_HASH_STABLE);
    }
    *seal = (int32_t)(hash & INT32_MAX);
    bool ok = result == SQLITE_DONE || fail_sqlite(store, "use", err);

    sqlite3_finalize(rows);
    return ok;
}

static bool read_pragma(struct tw_store *store, const char *sql, int32_t *value,
                        struct tw_error *err)
{
    sqlite3_stmt *row = NULL;
    bool ok = (sqlite3_prepare_v2(store->db, sql, -1, &row, NULL) == SQLITE_OK &&
               sqlite3_step(row) == SQLITE_ROW) ||
              fail_sqlite(store, "open", err);

    *value = ok ? sqlite3_column_int(row, 0) : 0;
    sqlite3_finalize(row);
    return ok;
}

/* The files of Tracewell 0.1 have the id 0. The seal tells those from other databases. */
static bool check_application(struct tw_store *store, struct tw_error *err)
{
    int32_t id;

    return read_pragma(store, "PRAGMA application_id", &id, err) &&
           (id == APPLICATION_ID || id == 0 ||
            tw_fail(err, TW_ERR_CORRUPT, "'%s' is a database of another application", store->path));
}

static bool check_seal(struct tw_store *store, struct tw_error *err)
{
    int32_t seal, stored;

    return compute_seal(store, &seal, err) &&
           read_pragma(store, "PRAGMA user_version", &stored, err) &&
           (stored == seal || fail_damaged(store, err));
}

static bool begin_file(struct tw_store *store, const struct tw_store_about *about,
                       struct tw_error *err)
{
    char *setup = sqlite3_mprintf(
        "%s PRAGMA application_id = %d;"
        "INSERT INTO about SELECT * FROM (VALUES"
        "    ('product', 'Tracewell'), ('product_version', '" TW_VERSION "'),"
        "    ('holds', %Q), ('analysis', %Q), ('version', nullif(%u, 0)), ('source', %Q),"
        "    ('format', 'docs/storage-format.md, in the documentation of Tracewell')"
        ") WHERE column2 NOT NULL; COMMIT",
        schema, APPLICATION_ID, about->holds, about->analysis, about->version, about->source);
    bool ok = setup ? connect_to(store, store->temporary_path, SQLITE_OPEN_READWRITE, setup, err)
                    : tw_fail_memory(err);

    sqlite3_free(setup);
    if (!ok)
        return false;
    disconnect(store);
    store->writer = tw_btree_writer_create(store->fd);
    return store->writer || fail_writer(store, "create", err);
}

struct tw_store *tw_store_create(const char *path, const struct tw_store_about *about,
                                 struct tw_error *err)
{
    struct tw_store *store = allocate(path, err);

    if (!store)
        return NULL;
    if (asprintf(&store->temporary_path, "%s.partial", path) < 0) {
        store->temporary_path = NULL;
        tw_fail_memory(err);
    } else {
        unlink(store->temporary_path);
        store->fd = open(store->temporary_path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
        if (store->fd < 0)
            tw_error_set_errno(err, TW_ERR_IO, "cannot create the index '%s'", path);
        else if (begin_file(store, about ? about : &(struct tw_store_about){ 0 }, err))
            return store;
    }
    tw_store_close(store);
    return NULL;
}

struct tw_store *tw_store_open(const char *path, struct tw_error *err)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);

    if (fd >= 0)
        return tw_store_adopt(fd, path, err);
    tw_error_set_errno(err, errno == ENOENT || errno == ENOTDIR ? TW_ERR_NOT_FOUND : TW_ERR_IO,
                       "cannot open the index '%s'", path);
    return NULL;
}

struct tw_store *tw_store_adopt(int fd, const char *name, struct tw_error *err)
{
    struct tw_store *store = allocate(name, err);
    char number[16];

    if (!store) {
        close(fd);
        return NULL;
    }
    store->fd = fd;
    store->is_read_only = true;
    store->reader = tw_btree_reader_create(fd);
    snprintf(number, sizeof number, "%d", fd);
    /* One long transaction spares SQLite a look at the file's header for each block. */
    if (connect_to(store, number, SQLITE_OPEN_READONLY, "PRAGMA cache_size = -1024; BEGIN", err) &&
        check_application(store, err) && check_seal(store, err))
        return store;
    tw_store_close(store);
    return NULL;
}

int tw_store_descriptor(const struct tw_store *store)
{
    return store->fd;
}

void tw_store_abandon(struct tw_store *store)
{
    if (store->temporary_path)
        unlink(store->temporary_path);
    free(store->temporary_path);
    store->temporary_path = NULL;
}

void tw_store_close(struct tw_store *store)
{
    if (!store)
        return;
    disconnect(store);
    tw_btree_writer_destroy(store->writer);
    for (size_t i = 0; i < store->parts.count; i++)
        free(store->parts.items[i].name);
    free(store->parts.items);
    tw_btree_reader_destroy(store->reader);
    tw_syncer_wait(&store->syncer);
    tw_close(store->fd);
    tw_store_abandon(store);
    pthread_mutex_destroy(&store->lock);
    free(store->path);
    free(store);
}

/* Runs a statement on the parts table, with `*id` as its second parameter or its result. */
static bool run_on_part(struct tw_store *store, const char *sql, const char *part, tw_block_id *id,
                        struct tw_error *err)
{
    sqlite3_stmt *statement = NULL;

    pthread_mutex_lock(&store->lock);
    int result = sqlite3_prepare_v2(store->db, sql, -1, &statement, NULL);

    if (result == SQLITE_OK) {
        sqlite3_bind_text(statement, 1, part, -1, SQLITE_STATIC);
        if (*id)
            sqlite3_bind_int64(statement, 2, *id);
        result = sqlite3_step(statement);
    }
    if (result == SQLITE_ROW)
        *id = (tw_block_id)sqlite3_column_int64(statement, 0);
    bool ok = result == SQLITE_ROW || result == SQLITE_DONE || fail_sqlite(store, "use", err);

    sqlite3_finalize(statement);
    pthread_mutex_unlock(&store->lock);
    return ok;
}

static bool store_parts(struct tw_store *store, struct tw_error *err)
{
    bool ok = connect_to(store, store->temporary_path, SQLITE_OPEN_READWRITE, BEGIN_WRITING, err);

    for (size_t i = 0; ok && i < store->parts.count; i++)
        ok = run_on_part(store, "INSERT INTO parts VALUES (?, ?)", store->parts.items[i].name,
                         &store->parts.items[i].block, err);
    return ok;
}

bool tw_store_commit(struct tw_store *store, struct tw_error *err)
{
    char sql[64];
    int32_t seal;

    TW_ASSERT(store->writer && store->temporary_path);
    if (!tw_btree_writer_finish(store->writer))
        return fail_writer(store, "write", err);
    if (!store_parts(store, err) || !compute_seal(store, &seal, err))
        return false;
    snprintf(sql, sizeof sql, "PRAGMA user_version = %d; COMMIT", (int)seal);
    if (sqlite3_exec(store->db, sql, NULL, NULL, NULL) != SQLITE_OK)
        return fail_sqlite(store, "write", err);
    if (!tw_syncer_wait(&store->syncer) || fsync(store->fd) != 0 ||
        rename(store->temporary_path, store->path) != 0)
        return tw_fail_errno(err, TW_ERR_IO, "cannot write the index '%s'", store->path);
    free(store->temporary_path);
    store->temporary_path = NULL;
    return tw_sync_parent(store->path, err);
}

/* The id is added in, so that a block that is stored under the wrong id fails its check too. */
static int64_t checksum(tw_block_id id, struct tw_str bytes)
{
    return (int64_t)(tw_checksum(bytes) + id);
}

tw_block_id tw_store_append(struct tw_store *store, struct tw_str bytes, struct tw_error *err)
{
    TW_ASSERT(store->writer);
    pthread_mutex_lock(&store->lock);
    tw_block_id id = ++store->last_id;

    if (!tw_btree_writer_add(store->writer, id, checksum(id, bytes), bytes)) {
        fail_writer(store, "write", err);
        id = TW_NO_BLOCK;
    }
    store->unsynced_bytes += bytes.size;
    if (store->unsynced_bytes > UNSYNCED_BYTES && store->temporary_path &&
        tw_syncer_start(&store->syncer, store->fd))
        store->unsynced_bytes = 0;
    pthread_mutex_unlock(&store->lock);
    return id;
}

static bool read_by_sqlite(struct tw_store *store, tw_block_id id, struct tw_buffer *bytes,
                           struct tw_error *err)
{
    int64_t expected = 0;

    tw_buffer_clear(bytes);
    pthread_mutex_lock(&store->lock);
    sqlite3_bind_int64(store->select, 1, id);
    int result = sqlite3_step(store->select);

    if (result == SQLITE_ROW) {
        const void *blob = sqlite3_column_blob(store->select, 1);

        tw_buffer_add(bytes, blob, blob ? (size_t)sqlite3_column_bytes(store->select, 1) : 0);
        bytes->failed |= !blob && sqlite3_errcode(store->db) == SQLITE_NOMEM;
        expected = sqlite3_column_int64(store->select, 0);
    } else if (result == SQLITE_DONE) {
        fail_damaged(store, err);
    } else {
        fail_sqlite(store, "read", err);
    }
    sqlite3_reset(store->select);
    pthread_mutex_unlock(&store->lock);
    return result == SQLITE_ROW && tw_buffer_check(bytes, err) &&
           (checksum(id, tw_buffer_str(bytes)) == expected || fail_damaged(store, err));
}

static bool read_back(struct tw_store *store, tw_block_id id, struct tw_buffer *bytes,
                      struct tw_error *err)
{
    int64_t expected = 0;

    pthread_mutex_lock(&store->lock);
    bool ok = tw_btree_writer_read(store->writer, id, bytes, &expected) ||
              fail_writer(store, "read", err);

    pthread_mutex_unlock(&store->lock);
    return ok && (checksum(id, tw_buffer_str(bytes)) == expected || fail_damaged(store, err));
}

bool tw_store_read(struct tw_store *store, tw_block_id id, struct tw_buffer *bytes,
                   struct tw_error *err)
{
    int64_t expected = 0;

    if (store->writer)
        return read_back(store, id, bytes, err);
    return (tw_btree_reader_find(store->reader, id, bytes, &expected) &&
            checksum(id, tw_buffer_str(bytes)) == expected) ||
           read_by_sqlite(store, id, bytes, err);
}

/* It reads through SQLite, because the B-tree reader skips parts of a page whose damage would
 * stop SQLite. */
bool tw_store_verify(struct tw_store *store, const atomic_bool *cancel, struct tw_error *err)
{
    struct tw_buffer bytes = { 0 };
    bool ok = true;

    for (tw_block_id before = 0; ok && before < store->last_id; before++)
        ok = tw_go_on(cancel, err) && read_by_sqlite(store, before + 1, &bytes, err);
    tw_buffer_free(&bytes);
    return ok;
}

bool tw_store_is_damaged(const struct tw_store *store)
{
    return atomic_load(&store->is_damaged);
}

bool tw_store_put(struct tw_store *store, const char *part, const struct tw_buffer *bytes,
                  struct tw_error *err)
{
    if (!tw_buffer_check(bytes, err))
        return false;
    tw_block_id id = tw_store_append(store, tw_buffer_str(bytes), err);

    if (!id)
        return false;
    char *name = strdup(part);

    pthread_mutex_lock(&store->lock);
    bool ok = name && tw_array_push(&store->parts, (struct part){ name, id });

    pthread_mutex_unlock(&store->lock);
    if (!ok)
        free(name);
    return ok || tw_fail_memory(err);
}

/* `*id` is TW_NO_BLOCK if there is no such part. */
static bool find_part(struct tw_store *store, const char *part, tw_block_id *id,
                      struct tw_error *err)
{
    *id = TW_NO_BLOCK;
    if (!store->writer)
        return run_on_part(store, "SELECT block FROM parts WHERE name = ?", part, id, err);
    pthread_mutex_lock(&store->lock);
    for (size_t i = 0; i < store->parts.count; i++) {
        if (strcmp(store->parts.items[i].name, part) == 0)
            *id = store->parts.items[i].block;
    }
    pthread_mutex_unlock(&store->lock);
    return true;
}

bool tw_store_get(struct tw_store *store, const char *part, struct tw_buffer *bytes,
                  struct tw_error *err)
{
    tw_block_id id;

    return find_part(store, part, &id, err) && tw_store_read(store, id, bytes, err);
}

bool tw_store_check_decoded(const struct tw_store *store, const struct tw_decoder *in,
                            struct tw_error *err)
{
    return !in->failed || fail_damaged(store, err);
}
