/* Recently read small blocks, for readers that touch thousands in one query: a chart takes a few
 * bytes from one for each pixel, and a block on its own takes two system calls. There is one
 * cache, of a fixed size, for all stores. Thread-safe. */
#pragma once

#include "storage/store/store.h"

#define TW_BLOCK_CACHE_BYTES TW_MIB(16)

struct tw_cached_store {
    struct tw_store *store;
    /* Identifies it in the cache. Never reused, so closing a store need not remove its blocks. */
    uint64_t serial;
};

struct tw_cached_store tw_cached_store_of(struct tw_store *store);

/* Like tw_store_read(). With a serial of 0 it leaves the cache alone. */
TW_NODISCARD bool tw_cached_read(struct tw_cached_store source, tw_block_id id,
                                 struct tw_buffer *bytes, struct tw_error *err);
