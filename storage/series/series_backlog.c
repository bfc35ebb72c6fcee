#include "storage/series/series_backlog.h"

#include <pthread.h>
#include <sched.h>

#include "base/assert.h"
#include "storage/series/series_blocks.h"
#include "storage/series/series_format.h"

enum { LEAVES = 512, LEAVES_PER_TURN = 16, MOST_YIELDS = 256 };

struct tw_series_backlog {
    struct tw_series leaves[LEAVES]; /* A ring. */
    atomic_size_t added, done;
    atomic_bool has_failed;
    bool is_settled;
    pthread_mutex_t lock; /* Held while leaves are written, which must be in order. */
    struct tw_series_writer writer;
};

bool tw_series_writer_defer(struct tw_series_writer *writer, struct tw_error *err)
{
    writer->backlog = tw_alloc(1, sizeof *writer->backlog, err);
    if (!writer->backlog)
        return false;
    pthread_mutex_init(&writer->backlog->lock, NULL);
    writer->backlog->writer =
        (struct tw_series_writer){ .store = writer->store, .budget = writer->budget };
    return true;
}

void tw_backlog_destroy(struct tw_series_backlog *backlog)
{
    if (!backlog)
        return;
    for (size_t i = 0; i < LEAVES; i++)
        free(backlog->leaves[i].slots);
    tw_series_writer_free(&backlog->writer);
    pthread_mutex_destroy(&backlog->lock);
    free(backlog);
}

/* Prefetches a leaf, which was filled long ago or on another processor, and so is not in the cache.
 */
static void fetch_leaf(const struct tw_series *leaf)
{
    tw_prefetch_all(leaf->slots, leaf->count * sizeof *leaf->slots);
}

/* With the lock held. Returns how many it has written. */
static size_t write_oldest(struct tw_series_backlog *backlog, size_t most)
{
    size_t first = atomic_load(&backlog->done);
    size_t added = atomic_load(&backlog->added);
    size_t count = TW_MIN(added - first, most);

    for (size_t i = first; i < first + count; i++) {
        if (i + 1 < added)
            fetch_leaf(&backlog->leaves[(i + 1) % LEAVES]);
        tw_series_write_leaf(&backlog->writer, &backlog->leaves[i % LEAVES]);
        atomic_store(&backlog->done, i + 1);
    }
    if (backlog->writer.err.code)
        atomic_store(&backlog->has_failed, true);
    return count;
}

bool tw_series_writer_help(struct tw_series_writer *writer)
{
    struct tw_series_backlog *backlog = writer->backlog;

    if (pthread_mutex_trylock(&backlog->lock) != 0)
        return false;
    bool has_helped = write_oldest(backlog, LEAVES_PER_TURN);

    pthread_mutex_unlock(&backlog->lock);
    return has_helped;
}

/* Writes all that waits, and takes over any failure of the backlog's own writer. */
static void catch_up(struct tw_series_writer *writer)
{
    struct tw_series_backlog *backlog = writer->backlog;

    pthread_mutex_lock(&backlog->lock);
    write_oldest(backlog, LEAVES);
    if (backlog->writer.err.code && !writer->err.code)
        writer->err = backlog->writer.err;
    pthread_mutex_unlock(&backlog->lock);
}

/* Waits for a free place in the ring. A helper frees one every few microseconds, far sooner than a
 * sleeping thread would wake, so this spins. It blocks on the lock only if the helper is held up.
 */
static void free_a_place(struct tw_series_writer *writer)
{
    const struct tw_series_backlog *backlog = writer->backlog;

    for (size_t tries = 0; atomic_load(&backlog->added) - atomic_load(&backlog->done) == LEAVES;
         tries++) {
        if (tries == MOST_YIELDS)
            catch_up(writer);
        else if (!tw_series_writer_help(writer))
            sched_yield();
    }
}

void tw_backlog_add(struct tw_series_writer *writer, struct tw_series *series)
{
    struct tw_series_backlog *backlog = writer->backlog;
    size_t added = atomic_load(&backlog->added);
    struct tw_series *place = &backlog->leaves[added % LEAVES];

    free_a_place(writer);
    if (atomic_load(&backlog->has_failed))
        catch_up(writer);
    union tw_series_slot *spare =
        place->slots ? place->slots : malloc(TW_BLOCK_RECORDS * sizeof *spare);

    if (!spare) {
        tw_fail_memory(&writer->err);
        return;
    }
    TW_ASSERT(series->above && added - atomic_load(&backlog->done) < LEAVES);
    *place = *series;
    if (series->capacity == TW_BLOCK_RECORDS)
        series->slots = spare;
    else
        place->slots = memcpy(spare, series->slots, series->count * sizeof *spare);
    backlog->is_settled = false;
    atomic_store(&backlog->added, added + 1);
}

void tw_backlog_settle(struct tw_series_writer *writer, bool writes)
{
    struct tw_series_backlog *backlog = writer->backlog;

    if (!backlog || backlog->is_settled)
        return;
    if (!writes) {
        pthread_mutex_lock(&backlog->lock);
        atomic_store(&backlog->done, atomic_load(&backlog->added));
        pthread_mutex_unlock(&backlog->lock);
    }
    catch_up(writer);
    backlog->is_settled = true;
}
