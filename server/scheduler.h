/* Runs requests on workers, so that HTTP threads never wait. A request that needs an index still
 * being built is parked, holding no worker, and tried again when the engine changes. Thread-safe.
 */
#pragma once

#include "api/api.h"
#include "base/pool.h"

enum { TW_MAX_PENDING_REQUESTS = 512 };

/* The caller fills in the first members, and keeps it alive until `done`. */
struct tw_work {
    struct tw_request request;
    struct tw_buffer body;
    struct tw_response response;
    void (*begin)(struct tw_work *work); /* Called once it is accepted, before it can run. */
    void (*done)(struct tw_work *work);  /* Called on a worker. */

    struct tw_scheduler *scheduler;
    struct tw_job job;
    struct tw_work *next_parked;
};

struct tw_scheduler;

/* `api` must outlive it, and be filled in before the first request. */
struct tw_scheduler *tw_scheduler_create(const struct tw_api *api, unsigned query_workers,
                                         struct tw_error *err);

/* False if too many are pending, or it has been stopped. */
bool tw_scheduler_submit(struct tw_scheduler *scheduler, struct tw_work *work);

/* For the engine's `changed`. */
void tw_scheduler_wake(void *context);

/* Refuses new requests and waits for the rest. The engine must have been stopped. */
void tw_scheduler_stop(struct tw_scheduler *scheduler);
void tw_scheduler_destroy(struct tw_scheduler *scheduler); /* Accepts NULL. */
