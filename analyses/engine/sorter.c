#include "analyses/engine/sorter.h"

#include <pthread.h>

#include "analyses/engine/merge.h"

/* The last merge holds one decoded block of each stored run, so past the first few runs, which are
 * all that most traces have, those blocks are small. */
enum { LARGE_BLOCK_RUNS = 12, RUN_BLOCK_EVENTS = 2048, RUN_BLOCK_BYTES = 1 << 18 };
enum { LEAST_SHARE = 4 };

/* Stored runs are ordered by their numbers, and hold earlier events than any batch in memory. */
#define FIRST_HELD_ORDER (UINT64_C(1) << 62)
#define NOTHING_TAKEN INT64_MIN

static atomic_size_t all_held_bytes;

struct tw_sorter {
    struct tw_sorter_limits limits;
    const atomic_bool *cancel;
    pthread_mutex_t lock;
    struct tw_merge merge; /* The held batches of the run being taken. */
    size_t run;
    int64_t taken_ns; /* How far that run has come. */
    tw_runs waiting;  /* The held batches of the next run. */
    tw_runs spares;
    size_t held_bytes;
    uint64_t added;
    TW_ARRAY(tw_run_blocks) stored; /* By run. */
    bool is_ending;
};

struct tw_sorter *tw_sorter_create(struct tw_sorter_limits limits, const atomic_bool *cancel,
                                   struct tw_error *err)
{
    struct tw_sorter *sorter = tw_alloc(1, sizeof *sorter, err);

    if (sorter)
        *sorter = (struct tw_sorter){ limits, cancel, PTHREAD_MUTEX_INITIALIZER,
                                      .taken_ns = NOTHING_TAKEN };
    return sorter;
}

static void free_runs(tw_runs *runs)
{
    for (size_t i = 0; i < runs->count; i++)
        tw_run_destroy(runs->items[i]);
    free(runs->items);
    *runs = (tw_runs){ 0 };
}

void tw_sorter_destroy(struct tw_sorter *sorter)
{
    if (!sorter)
        return;
    tw_store_close(sorter->merge.store);
    tw_merge_free(&sorter->merge);
    free_runs(&sorter->waiting);
    free_runs(&sorter->spares);
    for (size_t i = 0; i < sorter->stored.count; i++)
        free(sorter->stored.items[i].items);
    free(sorter->stored.items);
    atomic_fetch_sub(&all_held_bytes, sorter->held_bytes);
    pthread_mutex_destroy(&sorter->lock);
    free(sorter);
}

/* A run with room for a batch `like` that one. Growing step by step would leave holes in the heap
 * as large as all that is held. */
static struct tw_run *empty_run(struct tw_sorter *sorter, const struct tw_batch *like,
                                struct tw_error *err)
{
    if (sorter->spares.count)
        return sorter->spares.items[--sorter->spares.count];
    struct tw_run *run = tw_alloc(1, sizeof *run, err);

    if (run && tw_array_reserve(&run->batch.events, like->events.count * 3 / 2))
        tw_buffer_room(&run->batch.fields, like->fields.size * 3 / 2);
    return run;
}

static bool hold(struct tw_sorter *sorter, struct tw_batch *batch, struct tw_error *err)
{
    struct tw_run *run = empty_run(sorter, batch, err);

    if (!run)
        return false;
    const struct tw_batch spare = run->batch;

    run->batch = *batch;
    *batch = spare;
    tw_batch_clear(batch);
    run->order = FIRST_HELD_ORDER + sorter->added++;
    /* A batch that is used again may have more memory than its events need. */
    run->held_bytes = TW_MAX(tw_sorter_cost(&run->batch),
                             (run->batch.events.capacity * sizeof(struct tw_event) +
                              run->batch.fields.capacity + run->batch.names.bytes.capacity) /
                                 2) +
                      sizeof *run;
    sorter->held_bytes += run->held_bytes;
    atomic_fetch_add(&all_held_bytes, run->held_bytes);
    /* An instant that has been taken can have no more events, since a tie must be seen whole. */
    if (!sorter->waiting.count && run->batch.events.items->ts_ns > sorter->taken_ns)
        return tw_merge_add(&sorter->merge, run, err);
    if (tw_array_push(&sorter->waiting, run))
        return true;
    tw_run_destroy(run);
    return tw_fail_memory(err);
}

bool tw_sorter_add(struct tw_sorter *sorter, struct tw_batch *batch, struct tw_error *err)
{
    TW_ASSERT(batch->events.count && !sorter->is_ending);
    pthread_mutex_lock(&sorter->lock);
    bool ok = hold(sorter, batch, err);

    pthread_mutex_unlock(&sorter->lock);
    return ok;
}

static void release_ended(struct tw_sorter *sorter)
{
    for (tw_runs *ended = &sorter->merge.ended; ended->count;) {
        struct tw_run *run = ended->items[--ended->count];

        sorter->held_bytes -= run->held_bytes;
        atomic_fetch_sub(&all_held_bytes, run->held_bytes);
        /* Batches that overlap in time end together, and will all be needed again. */
        if (sorter->is_ending || !tw_array_push(&sorter->spares, run))
            tw_run_destroy(run);
    }
}

static bool admit_waiting(struct tw_sorter *sorter, struct tw_error *err)
{
    for (tw_runs *waiting = &sorter->waiting; waiting->count;) {
        if (!tw_merge_add(&sorter->merge, waiting->items[--waiting->count], err))
            return false;
    }
    return true;
}

static bool take(struct tw_sorter *sorter, struct tw_batch *batch, struct tw_error *err)
{
    if (!tw_merge_has_events(&sorter->merge)) {
        sorter->run++;
        if (!admit_waiting(sorter, err))
            return false;
    }
    bool is_small = sorter->run >= LARGE_BLOCK_RUNS;

    if (!tw_merge_take(&sorter->merge, is_small ? RUN_BLOCK_EVENTS : TW_BATCH_EVENTS,
                       is_small ? RUN_BLOCK_BYTES : TW_BATCH_BYTES, batch, err))
        return false;
    sorter->taken_ns = tw_array_last(&batch->events)->ts_ns;
    release_ended(sorter);
    return true;
}

enum tw_step tw_sorter_take(struct tw_sorter *sorter, struct tw_batch *batch, size_t *run,
                            struct tw_error *err)
{
    enum tw_step step = TW_STEP_END;

    pthread_mutex_lock(&sorter->lock);
    if (sorter->held_bytes > sorter->limits.held_bytes / LEAST_SHARE &&
        atomic_load(&all_held_bytes) > sorter->limits.held_bytes)
        step = take(sorter, batch, err) ? TW_STEP_ITEM : TW_STEP_FAILED;
    *run = sorter->run;
    pthread_mutex_unlock(&sorter->lock);
    return step;
}

bool tw_sorter_has_later_runs(struct tw_sorter *sorter)
{
    pthread_mutex_lock(&sorter->lock);
    bool has_them = sorter->run || sorter->waiting.count;

    pthread_mutex_unlock(&sorter->lock);
    return has_them;
}

static bool list_block(struct tw_sorter *sorter, size_t run, struct tw_event_block block,
                       struct tw_error *err)
{
    return (tw_array_extend(&sorter->stored, run + 1) &&
            tw_array_push(&sorter->stored.items[run], block)) ||
           tw_fail_memory(err);
}

bool tw_sorter_give_store(struct tw_sorter *sorter, struct tw_store *scratch,
                          const struct tw_event_index *first_run, struct tw_error *err)
{
    TW_ASSERT(!sorter->merge.store);
    tw_store_abandon(scratch);
    pthread_mutex_lock(&sorter->lock);
    sorter->merge.store = scratch;
    if (!sorter->added)
        sorter->run = 1;
    pthread_mutex_unlock(&sorter->lock);
    for (size_t i = 0; i < first_run->blocks.count; i++) {
        if (!list_block(sorter, 0, first_run->blocks.items[i], err))
            return false;
    }
    return true;
}

bool tw_sorter_keep(struct tw_sorter *sorter, size_t run, const struct tw_packed_events *packed,
                    struct tw_error *err)
{
    struct tw_event_block block = packed->block;

    block.id = tw_store_append(sorter->merge.store, tw_buffer_str(&packed->bytes), err);
    return block.id && list_block(sorter, run, block, err);
}

/* Moves the blocks of `count` stored runs into a merge. */
static bool admit_stored(struct tw_sorter *sorter, struct tw_merge *merge, size_t first,
                         size_t count, struct tw_error *err)
{
    for (size_t number = first; number < first + count; number++) {
        struct tw_run *run = tw_alloc(1, sizeof *run, err);

        if (!run)
            return false;
        run->blocks = sorter->stored.items[number];
        run->order = number;
        sorter->stored.items[number] = (tw_run_blocks){ 0 };
        if (!tw_merge_add(merge, run, err))
            return false;
    }
    return true;
}

/* Replaces `count` neighbouring runs with their merge. */
static bool combine_runs(struct tw_sorter *sorter, size_t first, size_t count, struct tw_error *err)
{
    struct tw_merge merge = { sorter->merge.store };
    struct tw_batch batch = { 0 };
    struct tw_packed_events packed = { 0 };
    struct tw_codec *codec = tw_codec_create(err);
    bool ok = codec && admit_stored(sorter, &merge, first, count, err);

    while (ok && tw_merge_has_events(&merge)) {
        tw_batch_clear(&batch);
        ok = tw_go_on(sorter->cancel, err) &&
             tw_merge_take(&merge, RUN_BLOCK_EVENTS, RUN_BLOCK_BYTES, &batch, err) &&
             tw_batch_sort(&batch, err) && tw_events_pack(codec, &batch, false, &packed, err) &&
             tw_sorter_keep(sorter, first, &packed, err);
    }
    for (size_t i = 1; ok && i < count; i++)
        tw_array_remove(&sorter->stored, first + 1);
    tw_merge_free(&merge);
    tw_batch_free(&batch);
    tw_buffer_free(&packed.bytes);
    tw_codec_destroy(codec);
    return ok;
}

static bool begin_last_merge(struct tw_sorter *sorter, struct tw_error *err)
{
    const size_t fan_in = sorter->limits.fan_in;

    sorter->is_ending = true;
    free_runs(&sorter->spares);
    /* Run 0 is left alone, since it may be far the longest. */
    for (size_t first = 1; sorter->stored.count > fan_in; first++) {
        size_t runs = sorter->stored.count;

        if (first + 2 > runs)
            first = 1;
        if (!combine_runs(sorter, first, TW_MIN(TW_MIN(fan_in, runs - first), runs - fan_in + 1),
                          err))
            return false;
    }
    return admit_waiting(sorter, err) &&
           admit_stored(sorter, &sorter->merge, 0, sorter->stored.count, err);
}

enum tw_step tw_sorter_next(struct tw_sorter *sorter, struct tw_batch *batch,
                            struct tw_buffer *block, struct tw_error *err)
{
    if (!sorter->is_ending && !begin_last_merge(sorter, err))
        return TW_STEP_FAILED;
    if (!tw_merge_has_events(&sorter->merge))
        return TW_STEP_END;
    enum tw_step step = tw_merge_take_block(&sorter->merge, TW_BATCH_EVENTS / 2, block, err);

    if (step == TW_STEP_END)
        step = tw_merge_take(&sorter->merge, TW_BATCH_EVENTS, TW_BATCH_BYTES, batch, err)
                   ? TW_STEP_ITEM
                   : TW_STEP_FAILED;
    release_ended(sorter);
    return step;
}
