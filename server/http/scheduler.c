#include "server/http/scheduler.h"

#include <malloc.h>
#include <poll.h>
#include <unistd.h>

#include "api/request/cpu_limit.h"
#include "base/hash.h"

enum {
    FEWEST_QUERY_WORKERS = 2,
    WATCH_PERIOD_MS = 25,
    LEVEL_COUNT = 3,
    QUEUE_COUNT = TW_QUEUE_UPLOAD + 1
};

static const struct {
    int64_t until_ms; /* From a request's start. */
    enum tw_pool_priority priority;
} levels[LEVEL_COUNT] = {
    { 25, TW_POOL_FOREGROUND },
    { 2000, TW_POOL_MIDDLE },
    { INT64_MAX, TW_POOL_FAR_BACKGROUND },
};

/* The engine may change a thousand times while a request is parked. After an attempt that was not
 * cheap, it rests for some times as long as that took. */
enum { CHEAP_ATTEMPT_MS = 2, REST_FACTOR = 8, LONGEST_REST_MS = 1000 };

/* A request that took this long may have freed much, which its thread's heap would keep. */
enum { TRIM_AFTER_MS = 250 };

/* A client may close its sending side and still read, so quick requests are left to finish. */
enum { DEPARTURE_GRACE_MS = 500 };

struct tw_scheduler {
    const struct tw_api *api;
    struct tw_work_limits limits;
    struct tw_pool *pools[QUEUE_COUNT], *watcher;
    /* By queue and level. Those of the first level are the threads of its pool. */
    unsigned free_places[QUEUE_COUNT][LEVEL_COUNT];
    struct tw_job watching;
    pthread_mutex_t lock;
    pthread_cond_t idle;
    struct tw_work *pending; /* The newest first. */
    size_t counted;          /* Of those, the ones that the limit is for. */
    uint64_t timeouts;
    bool is_watched, stopped;
};

static void enqueue(struct tw_work *work)
{
    work->state = TW_WORK_QUEUED;
    tw_pool_submit(work->scheduler->pools[work->queue], &work->job);
}

/* Gives a place that has come free to the one of the lowest rank that has waited longest. */
static void pass_place_on(struct tw_scheduler *scheduler, enum tw_queue_kind queue, unsigned level)
{
    struct tw_work *next = NULL;

    for (struct tw_work *work = scheduler->pending; work; work = work->next) {
        if (work->state == TW_WORK_WAITING && work->queue == queue && work->level == level &&
            (!next || work->job.rank <= next->job.rank))
            next = work;
    }
    if (next)
        enqueue(next);
    else
        scheduler->free_places[queue][level]++;
}

static void leave_level(struct tw_work *work)
{
    if (work->level)
        pass_place_on(work->scheduler, work->queue, work->level);
    work->level = 0;
}

static bool take_place(struct tw_work *work, unsigned level)
{
    unsigned *free_places = &work->scheduler->free_places[work->queue][level];
    bool has_place = *free_places;

    *free_places -= has_place;
    return has_place;
}

/* A priority cannot be raised again, so the thread must first leave its pool. The caller has the
 * full priority, which the thread in its place inherits. */
static void lower_priority(struct tw_work *work)
{
    work->has_own_thread =
        work->has_own_thread || tw_pool_replace(work->scheduler->pools[work->queue], work->thread);
    if (work->has_own_thread)
        tw_thread_lower_priority(work->tid, levels[work->level].priority);
}

static bool can_start_again(const struct tw_work *work)
{
    return work->request.cancel_token && work->request.route &&
           work->request.route->role == TW_ROLE_READER;
}

static void move_down(struct tw_work *work)
{
    unsigned next = work->level + 1;

    if (!take_place(work, next)) {
        work->must_yield = can_start_again(work);
        return;
    }
    leave_level(work);
    work->level = next;
    lower_priority(work);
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
    else if (work->must_yield)
        tw_cancel_token_cancel(&work->cancel_token,
                               &(struct tw_error){ TW_ERR_PENDING, "longer queries are running" });
}

/* libmicrohttpd does not look at a connection while its request is with us. */
static void watch_work(struct tw_work *work, int64_t now_ms)
{
    if ((work->queue == TW_QUEUE_QUERY || work->state == TW_WORK_PARKED) && !work->is_unwanted &&
        now_ms - work->submitted_ms >= DEPARTURE_GRACE_MS)
        work->is_unwanted = has_client_left(work);
    if (work->state == TW_WORK_RUNNING) {
        if (!work->must_yield && now_ms - work->started_ms >= levels[work->level].until_ms)
            move_down(work);
        if (work->request.cancel_token)
            watch_query(work, now_ms);
    } else if (work->state != TW_WORK_QUEUED && work->is_unwanted) {
        work->level = 0;
        enqueue(work);
    } else if (work->state == TW_WORK_PARKED && work->is_woken && now_ms >= work->retry_ms) {
        enqueue(work);
    }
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
    const unsigned workers = TW_MAX(limits.query_workers, FEWEST_QUERY_WORKERS);
    const unsigned places[QUEUE_COUNT][LEVEL_COUNT] = {
        [TW_QUEUE_CONTROL] = { 4, 16, 0 },
        [TW_QUEUE_QUERY] = { workers + 1, workers + 4, workers },
        [TW_QUEUE_UPLOAD] = { limits.upload_workers, 0, 0 },
    };
    struct tw_scheduler *scheduler = tw_alloc(1, sizeof *scheduler, err);

    if (!scheduler)
        return NULL;
    scheduler->api = api;
    scheduler->limits = limits;
    memcpy(scheduler->free_places, places, sizeof places);
    scheduler->watching = (struct tw_job){ .run = watch, .context = scheduler };
    pthread_mutex_init(&scheduler->lock, NULL);
    pthread_cond_init(&scheduler->idle, NULL);
    scheduler->watcher = tw_pool_create(1, TW_POOL_FOREGROUND, err);
    bool ok = scheduler->watcher;

    for (size_t queue = TW_QUEUE_CONTROL; ok && queue < QUEUE_COUNT; queue++) {
        scheduler->pools[queue] = tw_pool_create(places[queue][0], TW_POOL_FOREGROUND, err);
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
    leave_level(work);
    *work->link = work->next;
    if (work->next)
        work->next->link = work->link;
    scheduler->counted -= work->queue != TW_QUEUE_UPLOAD;
    work->done(work);
    if (!scheduler->pending)
        pthread_cond_broadcast(&scheduler->idle);
}

static void begin_attempt(struct tw_work *work)
{
    work->state = TW_WORK_RUNNING;
    work->started_ms = tw_clock_ms(CLOCK_MONOTONIC);
    work->thread = pthread_self();
    work->tid = gettid();
    work->is_overdue = work->has_own_thread = work->must_yield = work->is_woken = false;
    work->cancel_token.reason.code = TW_OK;
    if (work->level)
        lower_priority(work);
}

static void yield(struct tw_work *work)
{
    unsigned next = work->level + 1;

    leave_level(work);
    work->level = next;
    work->state = TW_WORK_WAITING;
    if (take_place(work, next))
        enqueue(work);
}

static void park(struct tw_work *work, int64_t cost_ms)
{
    leave_level(work);
    work->state = TW_WORK_PARKED;
    work->retry_ms =
        cost_ms <= CHEAP_ATTEMPT_MS
            ? 0
            : tw_clock_ms(CLOCK_MONOTONIC) + TW_MIN(cost_ms * REST_FACTOR, LONGEST_REST_MS);
    if (work->is_woken && !work->retry_ms)
        enqueue(work); /* What it was waiting for may have ended while it ran. */
}

static void run(void *context)
{
    struct tw_work *work = context;
    struct tw_scheduler *scheduler = work->scheduler;
    int64_t cpu_before_ms = tw_clock_ms(CLOCK_THREAD_CPUTIME_ID);

    pthread_mutex_lock(&scheduler->lock);
    bool is_unwanted = work->is_unwanted;

    begin_attempt(work);
    pthread_mutex_unlock(&scheduler->lock);
    bool answered = answer(work, is_unwanted);
    int64_t cost_ms = tw_clock_ms(CLOCK_THREAD_CPUTIME_ID) - cpu_before_ms;

    pthread_mutex_lock(&scheduler->lock);
    if (answered)
        finish(scheduler, work);
    else if (work->must_yield)
        yield(work);
    else
        park(work, cost_ms);
    pthread_mutex_unlock(&scheduler->lock);
#ifdef __GLIBC__
    if (cost_ms >= TRIM_AFTER_MS)
        malloc_trim(0);
#endif
}

/* Queries can fill only three quarters, so that a user can still delete what they wait for. */
static bool has_room(const struct tw_scheduler *scheduler, enum tw_queue_kind queue)
{
    size_t limit = (size_t)scheduler->limits.pending * (queue == TW_QUEUE_QUERY ? 3 : 4) / 4;

    return !scheduler->stopped && (queue == TW_QUEUE_UPLOAD || scheduler->counted < limit);
}

static void add(struct tw_scheduler *scheduler, struct tw_work *work)
{
    const struct tw_request *request = &work->request;

    work->scheduler = scheduler;
    work->job = (struct tw_job){ .run = run, .context = work };
    work->sender =
        tw_hash(tw_str_of(request->user.name[0] ? request->user.name : request->captures[0]),
                TW_HASH_STABLE);
    /* So whoever has many requests pending goes behind whoever has few. */
    for (const struct tw_work *other = scheduler->pending; other; other = other->next)
        work->job.rank += other->sender == work->sender && other->queue == work->queue;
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
    for (struct tw_work *work = scheduler->pending; work; work = work->next) {
        work->is_woken = true;
        if (work->state == TW_WORK_PARKED && !work->retry_ms)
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
        load.queued += work->state == TW_WORK_QUEUED || work->state == TW_WORK_WAITING;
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
