/* Finds small blocks in a committed store by walking SQLite's B-tree directly. SQLite would copy a
 * whole page for each, under the connection's lock; this reads the block's own bytes, and takes no
 * lock. It is no authority: whatever it cannot find or gets wrong, SQLite is asked for.
 *
 * It keeps the interior pages that it has used, about 1/2000 of the file. Thread-safe. */
#pragma once

#include "base/str.h"

enum { TW_STORE_PAGE_BYTES = 16384 };

struct tw_shortcut;

/* Borrows `fd`. The table must be the file's first: (id INTEGER PRIMARY KEY, checksum, bytes), with
 * ids that count from 1. NULL if the file is of another shape, or memory is short. */
struct tw_shortcut *tw_shortcut_create(int fd);
void tw_shortcut_destroy(struct tw_shortcut *shortcut); /* Accepts NULL. */

/* False if `shortcut` is NULL, or the row is not found within one page. `bytes` lasts until this
 * thread's next call, and must be checked against `checksum`. */
bool tw_shortcut_find(struct tw_shortcut *shortcut, uint32_t id, struct tw_str *bytes,
                      int64_t *checksum);
