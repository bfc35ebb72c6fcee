/* Finds blocks in a committed store by walking SQLite's B-tree directly. SQLite would copy a
 * whole page for each, under the connection's lock; this reads the block's own bytes, and takes no
 * lock. It is only a fast path: if it fails, or the checksum is wrong, the store asks SQLite.
 *
 * It keeps the interior pages that it has used, about 1/2000 of the file. Thread-safe. */
#pragma once

#include "base/buffer.h"

struct tw_btree_reader;

/* `fd` is a database as storage/store/pages.h describes, with ids that count from 1. NULL if
 * the file is of another shape, or memory is short. */
struct tw_btree_reader *tw_btree_reader_create(int fd);
void tw_btree_reader_destroy(struct tw_btree_reader *reader); /* Accepts NULL. */

/* Replaces `bytes`, which must then be checked against `checksum`. False if `reader` is NULL, or
 * the block is not found. `fd` is any descriptor of the reader's file. */
bool tw_btree_reader_find(struct tw_btree_reader *reader, int fd, uint32_t id,
                          struct tw_buffer *bytes, int64_t *checksum);
