/* Counts requests, and reports the server's state in Prometheus's text format. Labels come only
 * from fixed tables, never from a request. Thread-safe. */
#pragma once

#include "server/http/access_log.h"
#include "server/http/connections.h"
#include "server/http/scheduler.h"

#define TW_METRICS_CONTENT_TYPE "text/plain; version=0.0.4; charset=utf-8"

struct tw_metrics_sources {
    const struct tw_api *api;
    struct tw_scheduler *scheduler;
    struct tw_connections *connections;
    struct tw_access_log *log; /* Or NULL. */
};

/* Free it with free(). */
struct tw_metrics *tw_metrics_create(struct tw_metrics_sources sources, struct tw_error *err);

/* `route` is NULL for anything but the API's. */
void tw_metrics_count(struct tw_metrics *metrics, const struct tw_route *route,
                      const struct tw_access *access);

/* It may wait for the workspace. */
TW_NODISCARD bool tw_metrics_write(struct tw_metrics *metrics, struct tw_buffer *out,
                                   struct tw_error *err);
