/* All that is known of each binder call, found by its number. Calls are stored in small blocks. */
#pragma once

#include "analyses/common/processes/model.h"
#include "storage/store/store.h"

/* A time that the trace does not show is that of the step before. */
struct tw_binder_call {
    int64_t sent_ns, received_ns, replied_ns, returned_ns;
    uint32_t transaction; /* The request's id. */
    uint32_t method;
    tw_thread_number client, server; /* The server is 0 unless it was received. */
    bool is_one_way;
};

struct tw_binder_log {
    struct tw_store *store;
    TW_ARRAY(tw_block_id) blocks;
    uint32_t count;
    struct tw_buffer open_block; /* While it is written. */
};

void tw_binder_log_free(struct tw_binder_log *log);

/* The call's number is the log's `count` before. */
TW_NODISCARD bool tw_binder_log_add(struct tw_binder_log *log, const struct tw_binder_call *call,
                                    struct tw_error *err);

/* Writes the last block, and appends what tw_binder_log_decode() needs. */
TW_NODISCARD bool tw_binder_log_finish(struct tw_binder_log *log, struct tw_buffer *out,
                                       struct tw_error *err);
TW_NODISCARD bool tw_binder_log_decode(struct tw_binder_log *log,
                                       struct tw_decoder *in); /* False if memory ran out. */

enum { TW_BINDER_BLOCK_CALLS = 128 };

/* Keeps the block that was last read. Zeroed, it is ready, and it needs no freeing. */
struct tw_binder_cursor {
    const struct tw_binder_log *log;
    size_t block;
    struct tw_binder_call calls[TW_BINDER_BLOCK_CALLS];
};

/* NULL on failure. It is valid until the next is read. Its threads are below `thread_limit`. */
const struct tw_binder_call *tw_binder_log_read(const struct tw_binder_log *log,
                                                struct tw_binder_cursor *cursor, uint64_t number,
                                                size_t thread_limit, struct tw_error *err);
