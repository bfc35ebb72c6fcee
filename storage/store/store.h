/* One SQLite file of an index: numbered blocks, each with a checksum, and a few named parts, which
 * are the blocks where a reader starts. docs/storage-format.md describes the file.
 *
 * It is written once, under a temporary name, and never changes after tw_store_commit().
 * Thread-safe. It can be read back while it is being written. A small one may have no file of its
 * own: see bundle.h. */
#pragma once

#include "base/buffer.h"

typedef uint32_t tw_block_id;
enum { TW_NO_BLOCK = 0 };

/* Four blocks of this size fill a page. A block that is only a little larger wastes much of its
 * page, so make blocks either this small or many pages long. */
enum { TW_SMALL_BLOCK_BYTES = 4000 };

struct tw_bundle;
struct tw_store;

/* Goes into the file's table `about`, for people who open it with sqlite3. We never read it. */
struct tw_store_about {
    const char *holds;    /* "events", "analysis", "script result" or "tombstone". */
    unsigned version;     /* Of the format of what it holds. */
    const char *source;   /* What it was made from, usually the path of a trace. */
    const char *analysis; /* The id of the analysis that it holds, or NULL. */
};

/* Starts the file that will be `path`. The caller makes sure that nobody else is building it.
 * `about` may be NULL for a temporary file. */
struct tw_store *tw_store_create(const char *path, const struct tw_store_about *about,
                                 struct tw_error *err);

/* The same, but the file is made only if the store grows past a few KiB. Otherwise its commit puts
 * it in `bundle`, under the last part of `path`. The text of `about` must outlive it. */
struct tw_store *tw_store_create_in(struct tw_bundle *bundle, const char *path,
                                    const struct tw_store_about *about, struct tw_error *err);

/* Opens a committed file, and holds a shared flock() on it. Fails with TW_ERR_NOT_FOUND, or with
 * TW_ERR_CORRUPT if it is damaged or is the database of another application. */
struct tw_store *tw_store_open(const char *path, struct tw_error *err);

/* The same for one that may be in `bundle`, which it does not need afterwards. */
struct tw_store *tw_store_open_in(struct tw_bundle *bundle, const char *path, struct tw_error *err);

/* The same for a descriptor, which it takes over whatever the result. `name` is for messages. */
struct tw_store *tw_store_adopt(int fd, const char *name, struct tw_error *err);

/* For an opened store: a descriptor that another process can adopt, or -1. The caller closes it. */
int tw_store_duplicate(struct tw_store *store, struct tw_error *err);

/* Accepts NULL. A file that was not committed is deleted. */
void tw_store_close(struct tw_store *store);

/* Turns an uncommitted store of no bundle into scratch space: it stays usable, but loses its name
 * at once. */
void tw_store_abandon(struct tw_store *store);

/* Syncs the file and gives it its name. Only closing may follow. */
TW_NODISCARD bool tw_store_commit(struct tw_store *store, struct tw_error *err);

/* Returns the new block's id, which is above all earlier ones, or TW_NO_BLOCK. */
tw_block_id tw_store_append(struct tw_store *store, struct tw_str bytes, struct tw_error *err);

/* Appends `bytes` as a block named `part`. Fails if that buffer has run out of memory. */
TW_NODISCARD bool tw_store_put(struct tw_store *store, const char *part,
                               const struct tw_buffer *bytes, struct tw_error *err);

/* These replace the contents of `bytes`. What is missing or altered is TW_ERR_CORRUPT. */
TW_NODISCARD bool tw_store_read(struct tw_store *store, tw_block_id id, struct tw_buffer *bytes,
                                struct tw_error *err);
TW_NODISCARD bool tw_store_get(struct tw_store *store, const char *part, struct tw_buffer *bytes,
                               struct tw_error *err);

/* Reads every block of an opened store, and fails with TW_ERR_CORRUPT if any is damaged. */
TW_NODISCARD bool tw_store_verify(struct tw_store *store, const atomic_bool *cancel,
                                  struct tw_error *err);

/* Whether any call on it has failed with TW_ERR_CORRUPT. */
bool tw_store_is_damaged(const struct tw_store *store);

/* Fails with TW_ERR_CORRUPT, naming the file, if `in` has failed. */
TW_NODISCARD bool tw_store_check_decoded(const struct tw_store *store, const struct tw_decoder *in,
                                         struct tw_error *err);
