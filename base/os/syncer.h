/* Syncs a growing file in the background, so that the final fsync() has little to wait for. Only
 * starting the writeback would not do: the data would pile up in the disk's own cache, and the last
 * flush would take as long. A zeroed one is idle. Use from one thread at a time. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

struct tw_syncer {
    pthread_t thread;
    int fd, failure;
    bool has_thread;
    atomic_bool is_busy;
};

/* Does nothing, and returns false, while the last sync is still going on. */
bool tw_syncer_start(struct tw_syncer *syncer, int fd);

/* Must come before the file is closed. False, with `errno` set, if any of the syncs has failed: the
 * system tells that only once. */
bool tw_syncer_wait(struct tw_syncer *syncer);
