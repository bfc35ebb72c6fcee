/* Fills a store's empty table of blocks by writing its pages in order, straight to the file. SQLite
 * would clear, balance and copy each page, and write them one by one. Use from one thread at a
 * time, while no connection has the file open.
 *
 * It keeps a list of its leaves, about 1/2000 of the file. Calls fail with `errno` set; once a
 * write has failed, so do all later calls. */
#pragma once

#include "base/buffer.h"

struct tw_btree_writer;

/* Borrows `fd`, a database as storage/store/pages.h describes. */
struct tw_btree_writer *tw_btree_writer_create(int fd);
void tw_btree_writer_destroy(struct tw_btree_writer *writer); /* Accepts NULL. */

/* Ids must count from 1, without gaps. */
TW_NODISCARD bool tw_btree_writer_add(struct tw_btree_writer *writer, uint32_t id, int64_t checksum,
                                      struct tw_str bytes);

/* Replaces `bytes` with a block that was added. They must be checked against `checksum`. */
TW_NODISCARD bool tw_btree_writer_read(struct tw_btree_writer *writer, uint32_t id,
                                       struct tw_buffer *bytes, int64_t *checksum);

/* Leaves a database that SQLite can open, not yet synced. Only destroying may follow. */
TW_NODISCARD bool tw_btree_writer_finish(struct tw_btree_writer *writer);
