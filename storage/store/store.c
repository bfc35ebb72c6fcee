#include "storage/store/store.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/encoding/checksum.h"
#include "base/os/files.h"
#include "storage/store/btree_reader.h"
#include "storage/store/btree_writer.h"
#include "storage/store/bundle.h"
#include "storage/store/state.h"

#define UNSYNCED_BYTES TW_MIB(8)

/* A store with more than this in its blocks, counting a few bytes for each, gets a file. */
enum { MOST_BUNDLED_BYTES = 8192, BYTES_FOR_A_BLOCK = 4 };

bool tw_store_fail_damaged(const struct tw_store *store, struct tw_error *err)
{
    atomic_store(&((struct tw_store *)store)->is_damaged, true);
    return tw_fail(err, TW_ERR_CORRUPT, "the index '%s' is damaged", store->path);
}

/* The id is added in, so that a block that is stored under the wrong id fails its check too. */
int64_t tw_block_checksum(tw_block_id id, struct tw_str bytes)
{
    return (int64_t)(tw_checksum(bytes) + id);
}

static bool fail_system(const struct tw_store *store, const char *action, struct tw_error *err)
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
    store->file.fd = -1;
    store->path = strdup(path);
    if (store->path)
        return store;
    tw_fail_memory(err);
    tw_store_close(store);
    return NULL;
}

static struct tw_store *keep_if(bool ok, struct tw_store *store)
{
    if (ok)
        return store;
    tw_store_close(store);
    return NULL;
}

void tw_store_abandon(struct tw_store *store)
{
    struct tw_draft *draft = store->draft;

    if (draft->temporary_path)
        unlink(draft->temporary_path);
    free(draft->temporary_path);
    draft->temporary_path = NULL;
}

static void free_blocks(struct tw_store *store)
{
    tw_buffer_free(&store->blocks);
    free(store->ends.items);
    memset(&store->ends, 0, sizeof store->ends);
}

void tw_store_close(struct tw_store *store)
{
    if (!store)
        return;
    struct tw_draft *draft = store->draft;

    if (draft) {
        tw_btree_writer_destroy(draft->writer);
        tw_syncer_wait(&draft->syncer);
        tw_close(draft->fd);
        tw_store_abandon(store);
        pthread_mutex_destroy(&draft->lock);
        free(draft);
    }
    free_blocks(store);
    tw_buffer_free(&store->parts);
    tw_btree_reader_destroy(store->reader);
    tw_held_file_close(&store->file);
    free(store->path);
    free(store);
}

/* Writing. */

static bool write_block(struct tw_store *store, tw_block_id id, struct tw_str bytes,
                        struct tw_error *err)
{
    struct tw_draft *draft = store->draft;

    if (!tw_btree_writer_add(draft->writer, id, tw_block_checksum(id, bytes), bytes))
        return fail_system(store, "write", err);
    draft->unsynced_bytes += bytes.size;
    if (draft->unsynced_bytes > UNSYNCED_BYTES && draft->temporary_path &&
        tw_syncer_start(&draft->syncer, draft->fd))
        draft->unsynced_bytes = 0;
    return true;
}

/* If it fails, the store is as it was. */
static bool move_to_file(struct tw_store *store, struct tw_error *err)
{
    struct tw_draft *draft = store->draft;

    if (asprintf(&draft->temporary_path, "%s.partial", store->path) < 0) {
        draft->temporary_path = NULL;
        return tw_fail_memory(err);
    }
    unlink(draft->temporary_path);
    draft->fd = open(draft->temporary_path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    bool ok =
        (draft->fd >= 0 || fail_system(store, "create", err)) && tw_store_file_begin(store, err);

    draft->writer = ok ? tw_btree_writer_create(draft->fd) : NULL;
    ok = ok && (draft->writer || fail_system(store, "create", err));
    for (tw_block_id id = 1; ok && id <= store->last_id; id++)
        ok = write_block(store, id, tw_image_block(store, id), err);
    if (ok) {
        store->is_in_memory = false;
        free_blocks(store);
        return true;
    }
    tw_btree_writer_destroy(draft->writer);
    draft->writer = NULL;
    tw_close(draft->fd);
    draft->fd = -1;
    tw_store_abandon(store);
    return false;
}

struct tw_store *tw_store_create_in(struct tw_bundle *bundle, const char *path,
                                    const struct tw_store_about *about, struct tw_error *err)
{
    struct tw_store *store = allocate(path, err);
    struct tw_draft *draft = store ? tw_alloc(1, sizeof *draft, err) : NULL;

    if (draft) {
        *draft = (struct tw_draft){ .bundle = bundle,
                                    .about = about ? *about : (struct tw_store_about){ 0 },
                                    .fd = -1 };
        pthread_mutex_init(&draft->lock, NULL);
        store->draft = draft;
        store->is_in_memory = true;
    }
    return keep_if(draft && (bundle || move_to_file(store, err)), store);
}

struct tw_store *tw_store_create(const char *path, const struct tw_store_about *about,
                                 struct tw_error *err)
{
    return tw_store_create_in(NULL, path, about, err);
}

/* Needs the lock. */
static tw_block_id add_block(struct tw_store *store, struct tw_str bytes, struct tw_error *err)
{
    size_t total_bytes = store->blocks.size + store->ends.count * BYTES_FOR_A_BLOCK + bytes.size;

    if (store->is_in_memory && total_bytes > MOST_BUNDLED_BYTES && !move_to_file(store, err))
        return TW_NO_BLOCK;
    if (!store->is_in_memory)
        return write_block(store, ++store->last_id, bytes, err) ? store->last_id : TW_NO_BLOCK;
    return tw_image_append(store, bytes, err) ? ++store->last_id : TW_NO_BLOCK;
}

tw_block_id tw_store_append(struct tw_store *store, struct tw_str bytes, struct tw_error *err)
{
    pthread_mutex_lock(&store->draft->lock);
    tw_block_id id = add_block(store, bytes, err);

    pthread_mutex_unlock(&store->draft->lock);
    return id;
}

bool tw_store_put(struct tw_store *store, const char *part, const struct tw_buffer *bytes,
                  struct tw_error *err)
{
    if (!tw_buffer_check(bytes, err))
        return false;
    pthread_mutex_lock(&store->draft->lock);
    tw_block_id id = add_block(store, tw_buffer_str(bytes), err);

    if (id) {
        tw_buffer_add_sized(&store->parts, tw_str_of(part));
        tw_buffer_add_varint(&store->parts, id);
    }
    bool ok = id && tw_buffer_check(&store->parts, err);

    pthread_mutex_unlock(&store->draft->lock);
    return ok;
}

static bool commit_to_bundle(struct tw_store *store, struct tw_error *err)
{
    struct tw_buffer image = { 0 };

    tw_image_encode(store, &image);
    bool ok =
        tw_buffer_check(&image, err) &&
        tw_bundle_put(store->draft->bundle, tw_path_base(store->path), tw_buffer_str(&image), err);

    tw_buffer_free(&image);
    return ok;
}

bool tw_store_commit(struct tw_store *store, struct tw_error *err)
{
    struct tw_draft *draft = store->draft;

    if (!tw_buffer_check(&store->parts, err) || !tw_buffer_check(&store->blocks, err))
        return false;
    if (store->is_in_memory)
        return commit_to_bundle(store, err);
    TW_ASSERT(draft->temporary_path);
    if (!tw_btree_writer_finish(draft->writer))
        return fail_system(store, "write", err);
    if (!tw_store_file_finish(store, err))
        return false;
    if (!tw_syncer_wait(&draft->syncer) || fsync(draft->fd) != 0 ||
        rename(draft->temporary_path, store->path) != 0)
        return tw_fail_errno(err, TW_ERR_IO, "cannot write the index '%s'", store->path);
    free(draft->temporary_path);
    draft->temporary_path = NULL;
    return tw_sync_parent(store->path, err);
}

/* Opening. */

static bool is_image(int fd)
{
    char head[8];
    ssize_t size = pread(fd, head, sizeof head, 0);

    return size > 0 && tw_str_starts((struct tw_str){ head, (size_t)size }, TW_IMAGE_MAGIC);
}

static bool load_image(struct tw_store *store, int fd, off_t size, struct tw_error *err)
{
    if (size > (off_t)TW_MIB(1))
        return tw_store_fail_damaged(store, err);
    char *image = tw_alloc((size_t)size, 1, err);
    bool ok = image &&
              (pread(fd, image, (size_t)size, 0) == size || fail_system(store, "read", err)) &&
              tw_image_decode(store, (struct tw_str){ image, (size_t)size }, err);

    free(image);
    return ok;
}

struct tw_store *tw_store_adopt(int fd, const char *name, struct tw_error *err)
{
    struct tw_store *store = allocate(name, err);
    struct stat status;
    bool ok = store && (fstat(fd, &status) == 0 || fail_system(store, "open", err)) &&
              (is_image(fd) ? load_image(store, fd, status.st_size, err)
                            : tw_store_file_load(store, fd, err));

    if (ok && !store->is_in_memory) {
        store->reader = tw_btree_reader_create(fd);
        store->file = tw_held_file_of(fd, &status);
    } else {
        close(fd);
    }
    return keep_if(ok, store);
}

struct tw_store *tw_store_open(const char *path, struct tw_error *err)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);

    if (fd >= 0) {
        flock(fd, LOCK_SH | LOCK_NB);
        return tw_store_adopt(fd, path, err);
    }
    tw_error_set_errno(err, errno == ENOENT || errno == ENOTDIR ? TW_ERR_NOT_FOUND : TW_ERR_IO,
                       "cannot open the index '%s'", path);
    return NULL;
}

struct tw_store *tw_store_open_in(struct tw_bundle *bundle, const char *path, struct tw_error *err)
{
    struct tw_str image = tw_bundle_find(bundle, tw_path_base(path));

    if (!image.size)
        return tw_store_open(path, err);
    struct tw_store *store = allocate(path, err);

    return keep_if(store && tw_image_decode(store, image, err), store);
}

/* A file that has been replaced counts as damaged, which has its index opened again. */
static int borrow(struct tw_store *store, struct tw_error *err)
{
    int fd = tw_held_file_borrow(&store->file);

    if (fd < 0 && errno == ESTALE)
        tw_store_fail_damaged(store, err);
    else if (fd < 0)
        fail_system(store, "read", err);
    return fd;
}

static int duplicate_image(const struct tw_store *store, struct tw_error *err)
{
    struct tw_buffer image = { 0 };

    tw_image_encode(store, &image);
    int fd = tw_buffer_check(&image, err) ? memfd_create("store", MFD_CLOEXEC) : -1;

    if (!image.failed && (fd < 0 || !tw_write_all(fd, tw_buffer_str(&image)))) {
        fail_system(store, "pass on", err);
        tw_close(fd);
        fd = -1;
    }
    tw_buffer_free(&image);
    return fd;
}

int tw_store_duplicate(struct tw_store *store, struct tw_error *err)
{
    if (store->is_in_memory)
        return duplicate_image(store, err);
    if (store->file.fd < 0)
        return borrow(store, err);
    int copy = fcntl(store->file.fd, F_DUPFD_CLOEXEC, 0);

    if (copy < 0)
        fail_system(store, "pass on", err);
    return copy;
}

/* Reading. */

static bool read_memory(struct tw_store *store, tw_block_id id, struct tw_buffer *bytes,
                        struct tw_error *err)
{
    if (!id || id > store->last_id)
        return tw_store_fail_damaged(store, err);
    tw_buffer_clear(bytes);
    tw_buffer_add_str(bytes, tw_image_block(store, id));
    return tw_buffer_check(bytes, err);
}

static bool read_back(struct tw_store *store, tw_block_id id, struct tw_buffer *bytes,
                      struct tw_error *err)
{
    int64_t expected = 0;

    pthread_mutex_lock(&store->draft->lock);
    bool is_in_memory = store->is_in_memory;
    bool ok = is_in_memory ? read_memory(store, id, bytes, err)
                           : tw_btree_writer_read(store->draft->writer, id, bytes, &expected) ||
                                 fail_system(store, "read", err);

    pthread_mutex_unlock(&store->draft->lock);
    return ok && (is_in_memory || tw_block_checksum(id, tw_buffer_str(bytes)) == expected ||
                  tw_store_fail_damaged(store, err));
}

bool tw_store_read(struct tw_store *store, tw_block_id id, struct tw_buffer *bytes,
                   struct tw_error *err)
{
    int64_t expected = 0;

    if (store->draft)
        return read_back(store, id, bytes, err);
    if (store->is_in_memory)
        return read_memory(store, id, bytes, err);
    int fd = borrow(store, err);
    bool ok = fd >= 0 && ((tw_btree_reader_find(store->reader, fd, id, bytes, &expected) &&
                           tw_block_checksum(id, tw_buffer_str(bytes)) == expected) ||
                          tw_store_file_read(store, fd, id, id, bytes, NULL, err));

    tw_held_file_give_back(&store->file, fd);
    return ok;
}

/* It reads through SQLite, because the B-tree reader skips parts of a page whose damage would
 * stop SQLite. An image was checked whole when it was opened. */
bool tw_store_verify(struct tw_store *store, const atomic_bool *cancel, struct tw_error *err)
{
    struct tw_buffer bytes = { 0 };

    if (store->is_in_memory)
        return true;
    int fd = borrow(store, err);
    bool ok = fd >= 0 && tw_store_file_read(store, fd, 1, store->last_id, &bytes, cancel, err);

    tw_held_file_give_back(&store->file, fd);
    tw_buffer_free(&bytes);
    return ok;
}

/* TW_NO_BLOCK if there is no such part. */
static tw_block_id find_part(const struct tw_store *store, const char *part)
{
    struct tw_decoder in = tw_buffer_decoder(&store->parts);

    while (!in.failed && tw_decoder_left(&in)) {
        struct tw_str name = tw_decode_sized(&in);
        uint64_t id = tw_decode_varint(&in);

        if (tw_str_equal(name, tw_str_of(part)))
            return (tw_block_id)id;
    }
    return TW_NO_BLOCK;
}

bool tw_store_get(struct tw_store *store, const char *part, struct tw_buffer *bytes,
                  struct tw_error *err)
{
    if (store->draft)
        pthread_mutex_lock(&store->draft->lock);
    tw_block_id id = find_part(store, part);

    if (store->draft)
        pthread_mutex_unlock(&store->draft->lock);
    return tw_store_read(store, id, bytes, err);
}

bool tw_store_is_damaged(const struct tw_store *store)
{
    return atomic_load(&store->is_damaged);
}

bool tw_store_check_decoded(const struct tw_store *store, const struct tw_decoder *in,
                            struct tw_error *err)
{
    return !in->failed || tw_store_fail_damaged(store, err);
}
