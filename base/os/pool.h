/* A fixed set of threads that run jobs by rising rank, and then in the order submitted.
 * Thread-safe. */
#pragma once

#include "base/error.h"

/* Embedded in the caller's own struct, so that submitting cannot fail. */
struct tw_job {
    void (*run)(void *context);
    void *context;
    unsigned rank;
    struct tw_job *next;
};

/* Background threads, and those they start, yield the processor to all others. */
enum tw_pool_priority { TW_POOL_FOREGROUND, TW_POOL_BACKGROUND };

struct tw_pool;

struct tw_pool *tw_pool_create(unsigned threads, enum tw_pool_priority priority,
                               struct tw_error *err);

/* Runs every job still queued, and then ends the threads. Accepts NULL. */
void tw_pool_destroy(struct tw_pool *pool);

/* `job` must live until its `run` begins, and must not be submitted again before that. */
void tw_pool_submit(struct tw_pool *pool, struct tw_job *job);

/* How many processors this process may use. */
unsigned tw_processor_count(void);
