/* Runs requests on workers, so that HTTP threads never wait. A request that needs an index still
 * being built is parked, holding no worker, and tried again when the engine changes. Queries are
 * ended at their deadline, and when their client leaves. Thread-safe.
 *
 * Nobody knows how long a request will take, so it is a multilevel feedback queue. Each request
 * starts on the first level. One that stays past a level's time moves down to the next, which has
 * places of its own and a lower priority, and so frees its place. If the next is full, a query that
 * only reads is cancelled, waits there, and starts again. So long queries never hold the places of
 * shorter ones, and only as many run on as there are workers. */
#pragma once

#include "api/request/api.h"
#include "api/request/cancel_token.h"
#include "base/os/pool.h"

/* The status of a request whose client left, as nginx has it. */
enum { TW_STATUS_CLIENT_LEFT = 499 };

struct tw_work_limits {
    int64_t pending; /* Running, queued or parked. Uploads have a limit of their own. */
    int64_t query_s; /* From when a worker takes it up; waiting for an index does not count. */
    unsigned query_workers, upload_workers;
};

/* The caller fills in the first members, and keeps it alive until `done`. */
struct tw_work {
    struct tw_request request;
    struct tw_buffer body;
    struct tw_response response;
    enum tw_queue_kind queue;
    int socket;                          /* The client's. */
    void (*task)(struct tw_work *work);  /* If set, it runs in place of the route. */
    void (*begin)(struct tw_work *work); /* Called once it is accepted, before it can run. */
    void (*done)(struct tw_work *work);  /* Called on a worker. */

    struct tw_scheduler *scheduler;
    struct tw_job job;
    struct tw_work *next, **link;
    struct tw_cancel_token cancel_token;
    /* WAITING is for a place on its level; QUEUED has one, unless that is the first. */
    enum { TW_WORK_QUEUED, TW_WORK_RUNNING, TW_WORK_PARKED, TW_WORK_WAITING } state;
    unsigned level;
    uint64_t sender; /* A hash of its user, or without tokens of its experiment. */
    pthread_t thread;
    pid_t tid;
    bool has_own_thread; /* The pool has replaced it. */
    bool must_yield;     /* It is being cancelled, to wait for the next level. */
    bool is_woken;       /* The engine has changed since it was last tried. */
    int64_t submitted_ms, started_ms, retry_ms;
    bool is_overdue;
    bool is_unwanted; /* Its client has left. The caller may read this after `done`. */
};

struct tw_scheduler;

/* `api` must outlive it, and be filled in before the first request. */
struct tw_scheduler *tw_scheduler_create(const struct tw_api *api, struct tw_work_limits limits,
                                         struct tw_error *err);

/* False if too many are pending, or it has been stopped. */
bool tw_scheduler_submit(struct tw_scheduler *scheduler, struct tw_work *work);

/* For the engine's `changed`. */
void tw_scheduler_wake(void *context);

struct tw_scheduler_load {
    size_t running, queued, parked;
    uint64_t timeouts; /* So far. */
};

struct tw_scheduler_load tw_scheduler_load_of(struct tw_scheduler *scheduler);

/* Refuses new requests and waits for the rest. The engine must have been stopped. */
void tw_scheduler_stop(struct tw_scheduler *scheduler);
void tw_scheduler_destroy(struct tw_scheduler *scheduler); /* Accepts NULL. */
