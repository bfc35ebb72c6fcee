/* File systems for SQLite that open no path. They take no locks and keep no journal. */
#pragma once

#include <stdint.h>

/* The name of one in which a database is named by the number of an open descriptor, so that it
 * stays the same file whatever becomes of its path. It only reads, and the caller closes the
 * descriptor after the connection. Thread-safe. */
const char *tw_descriptor_vfs(void);

/* The name of one with only the nameless files that sorts spill to, made in `folder` (which is
 * borrowed for good) and holding `limit_bytes` in all. For one call in a program of one thread. */
const char *tw_scratch_vfs(const char *folder, int64_t limit_bytes);
