#include "analyses/common/tables/read_ahead.h"

#include <semaphore.h>
#include <stdatomic.h>

#include "base/os/pool.h"

/* The other thread touches no store, since SQLite is set up for one thread only. */
static struct {
    struct tw_pool *pool;
    struct tw_codec *codec;
    bool is_set_up, is_busy;
    struct tw_job job;
    atomic_bool
        is_claimed; /* By the job as it begins, or by a reader that will not wait for that. */
    sem_t done;

    const struct tw_store *store; /* NULL if it has no block. */
    size_t block;
    struct tw_buffer bytes;
    struct tw_batch batch;
    bool is_decoded;
} ahead;

static void decode(void *unused)
{
    struct tw_error ignored = { 0 };

    (void)unused;
    ahead.is_decoded =
        !atomic_exchange(&ahead.is_claimed, true) &&
        tw_codec_decode(ahead.codec, tw_buffer_str(&ahead.bytes), &ahead.batch, &ignored);
    sem_post(&ahead.done);
}

static bool set_up(void)
{
    struct tw_error ignored = { 0 };

    if (!ahead.is_set_up && tw_processor_count() > 1 && sem_init(&ahead.done, 0, 0) == 0 &&
        (ahead.codec = tw_codec_create(&ignored)))
        ahead.pool = tw_pool_create(1, TW_POOL_FOREGROUND, &ignored);
    ahead.is_set_up = true;
    return ahead.pool;
}

void tw_sql_read_ahead(struct tw_store *store, const struct tw_event_index *index, size_t block)
{
    struct tw_error ignored = { 0 };

    ahead.is_busy = ahead.is_busy && sem_trywait(&ahead.done) != 0;
    if (block >= index->blocks.count || ahead.is_busy ||
        (ahead.store == store && ahead.block == block) || !set_up())
        return;
    ahead.store = NULL;
    if (!tw_store_read(store, index->blocks.items[block].id, &ahead.bytes, &ignored))
        return;
    ahead.store = store;
    ahead.block = block;
    ahead.is_busy = true;
    atomic_store(&ahead.is_claimed, false);
    ahead.job = (struct tw_job){ decode };
    tw_pool_submit(ahead.pool, &ahead.job);
}

bool tw_sql_take_read_ahead(const struct tw_store *store, size_t block, struct tw_batch *batch)
{
    if (ahead.store != store || ahead.block != block)
        return false;
    ahead.store = NULL;
    if (!atomic_exchange(&ahead.is_claimed, true))
        return false;
    while (ahead.is_busy)
        ahead.is_busy = sem_wait(&ahead.done) != 0;
    if (!ahead.is_decoded)
        return false;
    struct tw_batch decoded = ahead.batch;

    ahead.batch = *batch;
    *batch = decoded;
    return true;
}
