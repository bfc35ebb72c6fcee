/* HTTP, through libmicrohttpd. */
#pragma once

#include "server/http/access_log.h"
#include "server/http/guard.h"
#include "server/http/listeners.h"
#include "server/http/scheduler.h"

struct tw_http_limits {
    int64_t body_mib; /* Not for uploads. */
    int64_t connections;
    int64_t silence_s;
};

/* What they point to must outlive the server. */
struct tw_http_options {
    const struct tw_guard *guard;
    const struct tw_api *api;
    struct tw_scheduler *scheduler;
    struct tw_access_log *log; /* Or NULL. */
    struct tw_http_limits limits;
    const char *tls_certificate, *tls_key; /* PEM text, or NULL for plain HTTP. */
};

struct tw_http;

/* Serves on the listeners' sockets, and takes them over even if it fails. */
struct tw_http *tw_http_start(const struct tw_listeners *listeners,
                              const struct tw_http_options *options, struct tw_error *err);

/* Accepts NULL. The scheduler must have been stopped, since a suspended connection aborts. */
void tw_http_stop(struct tw_http *http);
