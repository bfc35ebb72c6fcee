#include "storage/store.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/files.h"
#include "base/hash.h"
#include "storage/descriptor_vfs.h"

#define WRITEBACK_BYTES TW_MIB(8)

/* No journal and no locks: one writer, and a file that only gets its name once it is whole. */
static const char lockless_vfs[] = "unix-none";
static const char schema[] =
    "PRAGMA page_size = 16384; PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;"
    "PRAGMA secure_delete = OFF; PRAGMA cache_size = -512; BEGIN;"
    "CREATE TABLE blocks (id INTEGER PRIMARY KEY, checksum INTEGER NOT NULL, bytes BLOB NOT NULL);"
    "CREATE TABLE parts (name TEXT PRIMARY KEY, block INTEGER NOT NULL) WITHOUT ROWID;";

struct tw_store {
    pthread_mutex_t lock;
    sqlite3 *db;
    sqlite3_stmt *insert, *select;
    char *path;
    char *temporary_path; /* NULL once committed or abandoned. */
    int fd;
    tw_block_id last_id;
    size_t unwritten_bytes;
};

static bool fail_sqlite(const struct tw_store *store, const char *action, struct tw_error *err)
{
    int code = sqlite3_errcode(store->db);
    bool damaged = code == SQLITE_CORRUPT || code == SQLITE_NOTADB || code == SQLITE_ERROR;
    int system_code = code == SQLITE_IOERR ? sqlite3_system_errno(store->db) : 0;

    if (code == SQLITE_NOMEM)
        return tw_fail_memory(err);
    if (system_code) {
        errno = system_code;
        return tw_fail_errno(err, TW_ERR_IO, "cannot %s the index '%s'", action, store->path);
    }
    return tw_fail(err, damaged ? TW_ERR_CORRUPT : TW_ERR_IO, "cannot %s the index '%s': %s",
                   action, store->path, sqlite3_errmsg(store->db));
}

static bool fail_damaged(const struct tw_store *store, struct tw_error *err)
{
    return tw_fail(err, TW_ERR_CORRUPT, "the index '%s' is damaged", store->path);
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
                           &store->select, NULL) != SQLITE_OK ||
        sqlite3_prepare_v2(store->db, "INSERT INTO blocks VALUES (?, ?, ?)", -1, &store->insert,
                           NULL) != SQLITE_OK)
        return fail_sqlite(store, "open", err);
    return true;
}

struct tw_store *tw_store_create(const char *path, struct tw_error *err)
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
        else if (connect_to(store, store->temporary_path, SQLITE_OPEN_READWRITE, schema, err))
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
    snprintf(number, sizeof number, "%d", fd);
    /* One long transaction spares SQLite a look at the file's header for each block. */
    if (connect_to(store, number, SQLITE_OPEN_READONLY, "PRAGMA cache_size = -1024; BEGIN", err))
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
    sqlite3_finalize(store->insert);
    sqlite3_finalize(store->select);
    sqlite3_close(store->db);
    tw_close(store->fd);
    tw_store_abandon(store);
    pthread_mutex_destroy(&store->lock);
    free(store->path);
    free(store);
}

bool tw_store_commit(struct tw_store *store, struct tw_error *err)
{
    if (sqlite3_exec(store->db, "COMMIT", NULL, NULL, NULL) != SQLITE_OK)
        return fail_sqlite(store, "write", err);
    if (fsync(store->fd) != 0 || rename(store->temporary_path, store->path) != 0)
        return tw_fail_errno(err, TW_ERR_IO, "cannot write the index '%s'", store->path);
    free(store->temporary_path);
    store->temporary_path = NULL;
    return tw_sync_parent(store->path, err);
}

/* The id is part of it, so that a block found in another's place is noticed too. */
static int64_t checksum(tw_block_id id, struct tw_str bytes)
{
    return (int64_t)(tw_hash(bytes, TW_HASH_STABLE) + id);
}

tw_block_id tw_store_append(struct tw_store *store, struct tw_str bytes, struct tw_error *err)
{
    pthread_mutex_lock(&store->lock);
    tw_block_id id = ++store->last_id;

    sqlite3_bind_int64(store->insert, 1, id);
    sqlite3_bind_int64(store->insert, 2, checksum(id, bytes));
    if (sqlite3_bind_blob64(store->insert, 3, bytes.data, bytes.size, SQLITE_STATIC) != SQLITE_OK ||
        sqlite3_step(store->insert) != SQLITE_DONE) {
        fail_sqlite(store, "write", err);
        id = TW_NO_BLOCK;
    }
    sqlite3_reset(store->insert);
    /* Writing back as we go leaves the final sync little to wait for. */
    store->unwritten_bytes += bytes.size;
    if (store->unwritten_bytes > WRITEBACK_BYTES && store->temporary_path) {
        sync_file_range(store->fd, 0, 0, SYNC_FILE_RANGE_WRITE);
        store->unwritten_bytes = 0;
    }
    pthread_mutex_unlock(&store->lock);
    return id;
}

bool tw_store_read(struct tw_store *store, tw_block_id id, struct tw_buffer *bytes,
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

bool tw_store_put(struct tw_store *store, const char *part, const struct tw_buffer *bytes,
                  struct tw_error *err)
{
    if (!tw_buffer_check(bytes, err))
        return false;
    tw_block_id id = tw_store_append(store, tw_buffer_str(bytes), err);

    return id && run_on_part(store, "INSERT INTO parts VALUES (?, ?)", part, &id, err);
}

bool tw_store_get(struct tw_store *store, const char *part, struct tw_buffer *bytes,
                  struct tw_error *err)
{
    tw_block_id id = TW_NO_BLOCK;

    return run_on_part(store, "SELECT block FROM parts WHERE name = ?", part, &id, err) &&
           tw_store_read(store, id, bytes, err);
}

bool tw_store_has(struct tw_store *store, const char *part, bool *has, struct tw_error *err)
{
    tw_block_id id = TW_NO_BLOCK;
    bool ok = run_on_part(store, "SELECT block FROM parts WHERE name = ?", part, &id, err);

    *has = id != TW_NO_BLOCK;
    return ok;
}

bool tw_store_check_decoded(const struct tw_store *store, const struct tw_decoder *in,
                            struct tw_error *err)
{
    return !in->failed || fail_damaged(store, err);
}
