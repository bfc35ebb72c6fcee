#include "server/http/scheduler.h"

#include <poll.h>
#include <pthread.h>

#include "api/request/cpu_limit.h"

enum { CONTROL_WORKERS = 4, FEWEST_QUERY_WORKERS = 2, WATCH_PERIOD_MS = 50 };

/* A client may close its sending side and still read, so quick requests are left to finish. */
enum { DEPARTURE_GRACE_MS = 500 };

struct tw_scheduler {
    const struct tw_api *api;
    struct tw_work_limits limits;
    struct tw_pool *pools[TW_QUEUE_UPLOAD + 1], *watcher;
    struct tw_job watching;
    pthread_mutex_t lock;
    pthread_cond_t idle;
    struct tw_work *pending; /* The newest first. */
    size_t counted;          /* Of those, the ones that the limit is for. */
    uint64_t changes, timeouts;
    bool is_watched, stopped;
};

static void enqueue(struct tw_work *work)
{
    work->state = TW_WORK_QUEUED;
    tw_pool_submit(work->scheduler->pools[work->queue], &work->job);
}

static bool has_client_left(const struct tw_work *work)
{
    return poll(&(struct pollfd){ work->socket, POLLRDHUP }, 1, 0) > 0;
}

static void watch_query(struct tw_work *work, int64_t now_ms)
{
    int64_t limit_s = work->scheduler->limits.query_s;
    struct tw_error reason = { TW_ERR_CANCELLED, "the client has left" };

    if (now_ms - work->started_ms >= limit_s * 1000) {
        work->scheduler->timeouts += !work->is_overdue;
        work->is_overdue = true;
        tw_error_set(&reason, TW_ERR_LIMIT,
                     "the query took longer than %lld s; ask for less, or see --query-timeout",
                     (long long)limit_s);
    }
    if (work->is_overdue || work->is_unwanted)
        tw_cancel_token_cancel(&work->cancel_token, &reason);
}

/* libmicrohttpd does not look at a connection while its request is with us. */
static void watch_work(struct tw_work *work, int64_t now_ms)
{
    if ((work->queue == TW_QUEUE_QUERY || work->state == TW_WORK_PARKED) && !work->is_unwanted &&
        now_ms - work->submitted_ms >= DEPARTURE_GRACE_MS)
        work->is_unwanted = has_client_left(work);
    if (work->state == TW_WORK_PARKED && work->is_unwanted)
        enqueue(work);
    else if (work->state == TW_WORK_RUNNING && work->request.cancel_token)
        watch_query(work, now_ms);
}

/* Runs for as long as anything is pending. */
static void watch(void *context)
{
    struct tw_scheduler *scheduler = context;

    for (bool goes_on = true; goes_on;) {
        poll(NULL, 0, WATCH_PERIOD_MS);
        pthread_mutex_lock(&scheduler->lock);
        for (struct tw_work *work = scheduler->pending; work; work = work->next)
            watch_work(work, tw_clock_ms(CLOCK_MONOTONIC));
        goes_on = scheduler->is_watched = scheduler->pending;
        pthread_mutex_unlock(&scheduler->lock);
    }
}

struct tw_scheduler *tw_scheduler_create(const struct tw_api *api, struct tw_work_limits limits,
                                         struct tw_error *err)
{
    const unsigned workers[] = {
        [TW_QUEUE_CONTROL] = CONTROL_WORKERS,
        [TW_QUEUE_QUERY] = TW_MAX(limits.query_workers, FEWEST_QUERY_WORKERS),
        [TW_QUEUE_UPLOAD] = limits.upload_workers,
    };
    struct tw_scheduler *scheduler = tw_alloc(1, sizeof *scheduler, err);

    if (!scheduler)
        return NULL;
    scheduler->api = api;
    scheduler->limits = limits;
    scheduler->watching = (struct tw_job){ .run = watch, .context = scheduler };
    pthread_mutex_init(&scheduler->lock, NULL);
    pthread_cond_init(&scheduler->idle, NULL);
    scheduler->watcher = tw_pool_create(1, TW_POOL_FOREGROUND, err);
    bool ok = scheduler->watcher;

    for (size_t queue = TW_QUEUE_CONTROL; ok && queue < TW_ARRAY_LEN(workers); queue++) {
        scheduler->pools[queue] = tw_pool_create(workers[queue], TW_POOL_FOREGROUND, err);
        ok = scheduler->pools[queue];
    }
    if (ok)
        return scheduler;
    tw_scheduler_destroy(scheduler);
    return NULL;
}

/* False if it must wait for the engine. */
static bool answer(struct tw_work *work, bool is_unwanted)
{
    if (is_unwanted)
        tw_response_refuse(&work->response, TW_STATUS_CLIENT_LEFT, "The client has left");
    else if (work->task)
        work->task(work);
    else
        return tw_api_answer(work->scheduler->api, &work->request, tw_buffer_str(&work->body),
                             &work->response);
    return true;
}

static void finish(struct tw_scheduler *scheduler, struct tw_work *work)
{
    *work->link = work->next;
    if (work->next)
        work->next->link = work->link;
    scheduler->counted -= work->queue != TW_QUEUE_UPLOAD;
    work->done(work);
    if (!scheduler->pending)
        pthread_cond_broadcast(&scheduler->idle);
}

static void run(void *context)
{
    struct tw_work *work = context;
    struct tw_scheduler *scheduler = work->scheduler;

    pthread_mutex_lock(&scheduler->lock);
    uint64_t changes_before = scheduler->changes;
    bool is_unwanted = work->is_unwanted;

    work->state = TW_WORK_RUNNING;
    work->started_ms = tw_clock_ms(CLOCK_MONOTONIC);
    work->is_overdue = false;
    pthread_mutex_unlock(&scheduler->lock);
    bool answered = answer(work, is_unwanted);

    pthread_mutex_lock(&scheduler->lock);
    if (answered)
        finish(scheduler, work);
    else if (scheduler->changes != changes_before)
        enqueue(work); /* What it was waiting for may have ended while it ran. */
    else
        work->state = TW_WORK_PARKED;
    pthread_mutex_unlock(&scheduler->lock);
}

/* Queries can fill only three quarters, so that a user can still delete what they wait for. */
static bool has_room(const struct tw_scheduler *scheduler, enum tw_queue_kind queue)
{
    size_t limit = (size_t)scheduler->limits.pending * (queue == TW_QUEUE_QUERY ? 3 : 4) / 4;

    return !scheduler->stopped && (queue == TW_QUEUE_UPLOAD || scheduler->counted < limit);
}

static void add(struct tw_scheduler *scheduler, struct tw_work *work)
{
    work->scheduler = scheduler;
    work->job = (struct tw_job){ .run = run, .context = work };
    work->request.cancel_token = work->queue == TW_QUEUE_QUERY ? &work->cancel_token : NULL;
    work->state = TW_WORK_QUEUED;
    work->submitted_ms = tw_clock_ms(CLOCK_MONOTONIC);
    work->next = scheduler->pending;
    work->link = &scheduler->pending;
    if (work->next)
        work->next->link = &work->next;
    scheduler->pending = work;
    scheduler->counted += work->queue != TW_QUEUE_UPLOAD;
    if (!scheduler->is_watched)
        tw_pool_submit(scheduler->watcher, &scheduler->watching);
    scheduler->is_watched = true;
}

bool tw_scheduler_submit(struct tw_scheduler *scheduler, struct tw_work *work)
{
    pthread_mutex_lock(&scheduler->lock);
    bool accepted = has_room(scheduler, work->queue);

    if (accepted)
        add(scheduler, work);
    pthread_mutex_unlock(&scheduler->lock);
    if (!accepted)
        return false;
    work->begin(work);
    tw_pool_submit(scheduler->pools[work->queue], &work->job);
    return true;
}

void tw_scheduler_wake(void *context)
{
    struct tw_scheduler *scheduler = context;

    pthread_mutex_lock(&scheduler->lock);
    scheduler->changes++;
    for (struct tw_work *work = scheduler->pending; work; work = work->next) {
        if (work->state == TW_WORK_PARKED)
            enqueue(work);
    }
    pthread_mutex_unlock(&scheduler->lock);
}

struct tw_scheduler_load tw_scheduler_load_of(struct tw_scheduler *scheduler)
{
    pthread_mutex_lock(&scheduler->lock);
    struct tw_scheduler_load load = { .timeouts = scheduler->timeouts };

    for (const struct tw_work *work = scheduler->pending; work; work = work->next) {
        load.running += work->state == TW_WORK_RUNNING;
        load.queued += work->state == TW_WORK_QUEUED;
        load.parked += work->state == TW_WORK_PARKED;
    }
    pthread_mutex_unlock(&scheduler->lock);
    return load;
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
    for (size_t queue = 0; queue < TW_ARRAY_LEN(scheduler->pools); queue++)
        tw_pool_destroy(scheduler->pools[queue]);
    tw_pool_destroy(scheduler->watcher);
    pthread_cond_destroy(&scheduler->idle);
    pthread_mutex_destroy(&scheduler->lock);
    free(scheduler);
}
