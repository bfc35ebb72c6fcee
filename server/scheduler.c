#include "server/scheduler.h"

#include <pthread.h>

enum { CONTROL_WORKERS = 4, FEWEST_QUERY_WORKERS = 2 };

struct tw_scheduler {
    const struct tw_api *api;
    struct tw_pool *control, *queries;
    pthread_mutex_t lock;
    pthread_cond_t idle;
    struct tw_work *parked;
    uint64_t changes;
    size_t pending;
    bool stopped;
};

struct tw_scheduler *tw_scheduler_create(const struct tw_api *api, unsigned query_workers,
                                         struct tw_error *err)
{
    struct tw_scheduler *scheduler = tw_alloc(1, sizeof *scheduler, err);

    if (!scheduler)
        return NULL;
    scheduler->api = api;
    pthread_mutex_init(&scheduler->lock, NULL);
    pthread_cond_init(&scheduler->idle, NULL);
    scheduler->control = tw_pool_create(CONTROL_WORKERS, TW_POOL_FOREGROUND, err);
    scheduler->queries =
        tw_pool_create(TW_MAX(query_workers, FEWEST_QUERY_WORKERS), TW_POOL_FOREGROUND, err);
    if (scheduler->control && scheduler->queries)
        return scheduler;
    tw_scheduler_destroy(scheduler);
    return NULL;
}

static void enqueue(struct tw_work *work)
{
    struct tw_scheduler *scheduler = work->scheduler;

    tw_pool_submit(work->request.route->lane == TW_LANE_QUERY ? scheduler->queries
                                                              : scheduler->control,
                   &work->job);
}

static void run(void *context)
{
    struct tw_work *work = context;
    struct tw_scheduler *scheduler = work->scheduler;

    pthread_mutex_lock(&scheduler->lock);
    uint64_t changes_before = scheduler->changes;

    pthread_mutex_unlock(&scheduler->lock);
    bool answered =
        tw_api_answer(scheduler->api, &work->request, tw_buffer_str(&work->body), &work->response);

    pthread_mutex_lock(&scheduler->lock);
    if (answered) {
        work->done(work);
        if (--scheduler->pending == 0)
            pthread_cond_broadcast(&scheduler->idle);
    } else if (scheduler->changes != changes_before) {
        enqueue(work); /* What it was waiting for may have ended while it ran. */
    } else {
        work->next_parked = scheduler->parked;
        scheduler->parked = work;
    }
    pthread_mutex_unlock(&scheduler->lock);
}

bool tw_scheduler_submit(struct tw_scheduler *scheduler, struct tw_work *work)
{
    pthread_mutex_lock(&scheduler->lock);
    /* Queries can fill only three quarters, so that a user can still delete what they wait for. */
    size_t limit =
        TW_MAX_PENDING_REQUESTS * (work->request.route->lane == TW_LANE_QUERY ? 3 : 4) / 4;
    bool accepted = !scheduler->stopped && scheduler->pending < limit;

    scheduler->pending += accepted;
    pthread_mutex_unlock(&scheduler->lock);
    if (!accepted)
        return false;
    work->scheduler = scheduler;
    work->job = (struct tw_job){ .run = run, .context = work };
    work->begin(work);
    enqueue(work);
    return true;
}

void tw_scheduler_wake(void *context)
{
    struct tw_scheduler *scheduler = context;

    pthread_mutex_lock(&scheduler->lock);
    scheduler->changes++;
    while (scheduler->parked) {
        struct tw_work *work = scheduler->parked;

        scheduler->parked = work->next_parked;
        enqueue(work);
    }
    pthread_mutex_unlock(&scheduler->lock);
}

void tw_scheduler_stop(struct tw_scheduler *scheduler)
{
    pthread_mutex_lock(&scheduler->lock);
    scheduler->stopped = true;
    while (scheduler->pending)
        pthread_cond_wait(&scheduler->idle, &scheduler->lock);
    pthread_mutex_unlock(&scheduler->lock);
}

void tw_scheduler_destroy(struct tw_scheduler *scheduler)
{
    if (!scheduler)
        return;
    tw_pool_destroy(scheduler->control);
    tw_pool_destroy(scheduler->queries);
    pthread_cond_destroy(&scheduler->idle);
    pthread_mutex_destroy(&scheduler->lock);
    free(scheduler);
}
