/* No thread owns a stage. Each takes whichever stage can run, so all stay busy wherever the cost
 * lies, and an item is usually transformed on the processor that produced it. The calling thread
 * prefers consuming and the others prefer producing, so that the consumer's data tends to stay in
 * one processor's cache. */
#include "base/os/pipeline.h"

#include <pthread.h>

#include "base/assert.h"

struct run {
    const struct tw_pipeline *stages;
    const atomic_bool *cancel;
    struct tw_error *err;
    size_t slot_count;
    pthread_t caller;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    size_t produced, consumed;
    size_t parts_waiting, parts_unfinished; /* Of the item being consumed. */
    bool ready[TW_PIPELINE_MAX_SLOTS];
    bool producing, consuming, ended, failed;
};

static void record_failure(struct run *run, const struct tw_error *err)
{
    if (!run->failed)
        *run->err = *err;
    run->failed = true;
}

/* These five are entered and left with the lock held. */
static void end_consuming_if_done(struct run *run)
{
    if (run->parts_unfinished)
        return;
    TW_ASSERT(run->consuming && !run->parts_waiting);
    run->ready[run->consumed++ % run->slot_count] = false;
    run->consuming = false;
}

static void consume_one(struct run *run)
{
    size_t slot = run->consumed % run->slot_count;
    struct tw_error err;

    TW_ASSERT(!run->consuming && run->consumed < run->produced && run->ready[slot]);
    run->consuming = true;
    pthread_mutex_unlock(&run->lock);
    bool ok = run->stages->consume(run->stages->context, slot, &err);

    pthread_mutex_lock(&run->lock);
    if (!ok)
        record_failure(run, &err);
    run->parts_waiting = run->parts_unfinished = run->stages->part_count;
    end_consuming_if_done(run);
}

static void consume_one_part(struct run *run)
{
    size_t slot = run->consumed % run->slot_count;
    size_t part = run->stages->part_count - run->parts_waiting--;
    struct tw_error err;

    pthread_mutex_unlock(&run->lock);
    bool ok = run->stages->consume_part(run->stages->context, slot, part, &err);

    pthread_mutex_lock(&run->lock);
    if (!ok)
        record_failure(run, &err);
    TW_ASSERT(run->consuming && run->parts_unfinished > run->parts_waiting);
    run->parts_unfinished--;
    end_consuming_if_done(run);
}

static void produce_one(struct run *run)
{
    size_t slot = run->produced % run->slot_count;
    enum tw_step step = TW_STEP_FAILED;
    struct tw_error err;

    TW_ASSERT(!run->producing && run->produced - run->consumed < run->slot_count &&
              !run->ready[slot]);
    run->producing = true;
    pthread_mutex_unlock(&run->lock);
    if (tw_go_on(run->cancel, &err))
        step = run->stages->produce(run->stages->context, slot, &err);
    pthread_mutex_lock(&run->lock);
    run->producing = false;
    if (step != TW_STEP_ITEM) {
        run->ended = true;
        if (step == TW_STEP_FAILED)
            record_failure(run, &err);
        return;
    }
    run->produced++;
    pthread_cond_signal(&run->changed);
    pthread_mutex_unlock(&run->lock);
    bool ok = !run->stages->transform || run->stages->transform(run->stages->context, slot, &err);

    pthread_mutex_lock(&run->lock);
    if (!ok)
        record_failure(run, &err);
    run->ready[slot] = true;
}

static bool help_once(struct run *run)
{
    pthread_mutex_unlock(&run->lock);
    bool has_helped = run->stages->help(run->stages->context);

    pthread_mutex_lock(&run->lock);
    return has_helped;
}

static void *take_turns(void *argument)
{
    struct run *run = argument;
    const bool prefers_producing = !pthread_equal(pthread_self(), run->caller);
    bool may_help = run->stages->help;

    pthread_mutex_lock(&run->lock);
    while (!run->failed && !(run->ended && run->consumed == run->produced)) {
        size_t under_way = run->produced - run->consumed;
        bool can_produce = !run->producing && !run->ended && under_way < run->slot_count;
        bool may_consume = !(can_produce && prefers_producing);

        if (may_consume && run->parts_waiting) {
            consume_one_part(run);
            if (run->consuming && !run->failed)
                continue; /* Nothing new can run, and most parts take less time than a wakeup. */
        } else if (may_consume && !run->consuming && run->ready[run->consumed % run->slot_count]) {
            consume_one(run);
        } else if (may_consume && may_help && (run->ended || 2 * under_way > run->slot_count)) {
            may_help = help_once(run);
            continue;
        } else if (can_produce) {
            produce_one(run);
        } else {
            pthread_cond_wait(&run->changed, &run->lock);
            may_help = run->stages->help;
            continue;
        }
        may_help = run->stages->help;
        pthread_cond_broadcast(&run->changed);
    }
    pthread_mutex_unlock(&run->lock);
    return NULL;
}

bool tw_pipeline_run(const struct tw_pipeline *pipeline, unsigned threads,
                     const atomic_bool *cancel, struct tw_error *err)
{
    size_t wanted = TW_MIN(TW_MAX(threads, 1), TW_PIPELINE_MAX_THREADS);
    size_t slot_count = pipeline->slot_count ? pipeline->slot_count : 2 * wanted + 2;
    struct run run = { .stages = pipeline,
                       .cancel = cancel,
                       .err = err,
                       .slot_count = wanted == 1 ? 1 : TW_MIN(slot_count, TW_PIPELINE_MAX_SLOTS),
                       .caller = pthread_self(),
                       .lock = PTHREAD_MUTEX_INITIALIZER,
                       .changed = PTHREAD_COND_INITIALIZER };
    pthread_t helpers[TW_PIPELINE_MAX_THREADS];
    size_t started = 0;

    /* A thread that cannot be started only makes the run slower. */
    while (started + 1 < wanted && pthread_create(&helpers[started], NULL, take_turns, &run) == 0)
        started++;
    take_turns(&run);
    while (started > 0)
        pthread_join(helpers[--started], NULL);
    TW_ASSERT(run.failed || (run.ended && run.consumed == run.produced));
    pthread_cond_destroy(&run.changed);
    pthread_mutex_destroy(&run.lock);
    return !run.failed;
}

struct each {
    bool (*work)(void *context, size_t number, struct tw_error *err);
    void *context;
    bool started;
};

static enum tw_step produce_once(void *context, size_t slot, struct tw_error *err)
{
    struct each *each = context;
    bool started = each->started;

    (void)slot, (void)err;
    each->started = true;
    return started ? TW_STEP_END : TW_STEP_ITEM;
}

static bool pass_on(void *context, size_t slot, struct tw_error *err)
{
    (void)context, (void)slot, (void)err;
    return true;
}

static bool work_on(void *context, size_t slot, size_t part, struct tw_error *err)
{
    const struct each *each = context;

    (void)slot;
    return each->work(each->context, part, err);
}

/* A pipeline of one item, with that many parts. */
bool tw_run_each(size_t count, unsigned threads,
                 bool (*work)(void *context, size_t number, struct tw_error *err), void *context,
                 struct tw_error *err)
{
    struct each each = { work, context, false };
    const struct tw_pipeline pipeline = { &each, produce_once, NULL, pass_on, work_on, count };

    return tw_pipeline_run(&pipeline, (unsigned)TW_MIN(threads, count), NULL, err);
}
