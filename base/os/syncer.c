#include "base/os/syncer.h"

#include <errno.h>
#include <unistd.h>

static void *sync_file(void *argument)
{
    struct tw_syncer *syncer = argument;

    if (fdatasync(syncer->fd) != 0)
        syncer->failure = errno;
    atomic_store(&syncer->is_busy, false);
    return NULL;
}

bool tw_syncer_wait(struct tw_syncer *syncer)
{
    if (syncer->has_thread)
        pthread_join(syncer->thread, NULL);
    syncer->has_thread = false;
    if (syncer->failure)
        errno = syncer->failure;
    return !syncer->failure;
}

/* If no thread can be started, the final sync just has more to do. */
bool tw_syncer_start(struct tw_syncer *syncer, int fd)
{
    if (atomic_load(&syncer->is_busy))
        return false;
    tw_syncer_wait(syncer);
    syncer->fd = fd;
    atomic_store(&syncer->is_busy, true);
    syncer->has_thread = pthread_create(&syncer->thread, NULL, sync_file, syncer) == 0;
    if (!syncer->has_thread)
        atomic_store(&syncer->is_busy, false);
    return true;
}
