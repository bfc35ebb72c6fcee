/* What the files that implement a store share. */
#pragma once

#include <pthread.h>

#include "base/array.h"
#include "base/os/syncer.h"
#include "storage/store/held_file.h"
#include "storage/store/store.h"

/* What a store has until it is committed. */
struct tw_draft {
    pthread_mutex_t lock; /* For all of the store. */
    struct tw_bundle *bundle;
    struct tw_store_about about;
    /* These are set once it has a file. */
    struct tw_btree_writer *writer;
    char *temporary_path; /* NULL once committed or abandoned. */
    int fd;
    struct tw_syncer syncer;
    size_t unsynced_bytes;
};

struct tw_store {
    char *path;
    struct tw_draft *draft; /* NULL for one that was opened. */
    struct tw_buffer parts; /* For each, its sized name and its block as a varint. */
    tw_block_id last_id;
    atomic_bool is_damaged;

    /* Its blocks lie end to end in memory... */
    bool is_in_memory;
    struct tw_buffer blocks;
    TW_ARRAY(uint32_t) ends;

    /* ...or in an SQLite file. */
    struct tw_held_file file;
    struct tw_btree_reader *reader;
};

/* Marks it, and fails with TW_ERR_CORRUPT. */
bool tw_store_fail_damaged(const struct tw_store *store, struct tw_error *err);

/* What is stored beside a block. */
int64_t tw_block_checksum(tw_block_id id, struct tw_str bytes);

/* store_file.c: the steps that need SQLite. A connection takes 100 KB, so each has its own. */

/* Creates the tables in the draft's empty file. */
TW_NODISCARD bool tw_store_file_begin(struct tw_store *store, struct tw_error *err);

/* Adds the parts and the seal, once the B-tree writer has finished. */
TW_NODISCARD bool tw_store_file_finish(struct tw_store *store, struct tw_error *err);

/* Checks the seal, and sets `parts` and `last_id`. */
TW_NODISCARD bool tw_store_file_load(struct tw_store *store, int fd, struct tw_error *err);

/* Reads and checks the blocks of a range, and leaves the last in `bytes`. */
TW_NODISCARD bool tw_store_file_read(struct tw_store *store, int fd, tw_block_id first,
                                     tw_block_id last, struct tw_buffer *bytes,
                                     const atomic_bool *cancel, struct tw_error *err);

/* image.c: a store in memory, and the same as a run of bytes. */

#define TW_IMAGE_MAGIC TW_STR("TWim")

TW_NODISCARD bool tw_image_append(struct tw_store *store, struct tw_str bytes,
                                  struct tw_error *err);
struct tw_str tw_image_block(const struct tw_store *store, tw_block_id id); /* Which it has. */
void tw_image_encode(const struct tw_store *store, struct tw_buffer *image);
TW_NODISCARD bool tw_image_decode(struct tw_store *store, struct tw_str image,
                                  struct tw_error *err);
