/* A fixed set of threads that run jobs by rising rank, and then in the order submitted.
 * Thread-safe. */
#pragma once

#include <pthread.h>
#include <sys/types.h>

#include "base/error.h"

/* Embedded in the caller's own struct, so that submitting cannot fail. */
struct tw_job {
    void (*run)(void *context);
    void *context;
    unsigned rank;
    struct tw_job *next;
};

/* How far a thread, and those that it starts, yield the processor to others: what is added to the
 * niceness of the process. */
enum tw_pool_priority {
    TW_POOL_FOREGROUND = 0,
    TW_POOL_MIDDLE = 3,
    TW_POOL_BACKGROUND = 6,
    TW_POOL_FAR_BACKGROUND = 10,
};

/* Only a privileged process can raise it again. */
void tw_thread_lower_priority(pid_t tid, enum tw_pool_priority priority);
void tw_thread_set_niceness(pid_t tid, int niceness); /* The same, to a value. */

struct tw_pool;

struct tw_pool *tw_pool_create(unsigned threads, enum tw_pool_priority priority,
                               struct tw_error *err);

/* Runs every job still queued, and then ends the threads. Accepts NULL. */
void tw_pool_destroy(struct tw_pool *pool);

/* `job` must live until its `run` begins, and must not be submitted again before that. */
void tw_pool_submit(struct tw_pool *pool, struct tw_job *job);

/* Starts a thread in the place of one that is running a job, and that then ends with its job. The
 * new one has the priority of the caller. False if none can be started. */
bool tw_pool_replace(struct tw_pool *pool, pthread_t thread);

/* How many processors this process may use. */
unsigned tw_processor_count(void);
