/* Fuzzes the decoders of stored blocks, past the store's checksums.
 *
 * A target writes a store once, with the real writers. The input is then a few edits, which are
 * made to blocks as they come out of tw_store_read() and tw_store_get(); the linker routes those
 * two calls through blocks.c. So any input is valid, and none is outdated by a change of format.
 *
 *   edit = which block, offset (two bytes), bytes to remove and to insert (a nibble each), bytes
 */
#pragma once

#include "storage/store/store.h"
#include "tests/fuzz/harness.h"

struct tw_stored_target {
    bool (*write)(struct tw_store *store, struct tw_error *err);
    /* It must succeed on unedited blocks, and may fail on others only with TW_ERR_CORRUPT. */
    bool (*read)(struct tw_store *store, struct tw_error *err);
};

/* A program may pass only one target. */
void tw_fuzz_blocks(const struct tw_stored_target *target, const uint8_t *data, size_t size);

/* The next number below `limit` from a fixed sequence, for what a target writes. */
uint32_t tw_fuzz_random(uint32_t limit);
