/* SQLite VFSs (virtual file systems) that open no path. They take no locks and keep no journal. */
#pragma once

#include <stdint.h>

/* Returns the name of a read-only VFS whose file names are the numbers of open descriptors. So a
 * database stays the same file even if its path is replaced. The caller closes the descriptor after
 * the connection. Thread-safe. */
const char *tw_descriptor_vfs(void);

/* Returns the name of a VFS that has only the temporary files that SQLite's sorts spill to. They
 * are made in `folder`, which must stay valid, and may hold `limit_bytes` in all. Call it once, in
 * a program with one thread. */
const char *tw_scratch_vfs(const char *folder, int64_t limit_bytes);
