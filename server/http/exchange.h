/* One request and its response: what the files of the HTTP server share. */
#pragma once

#include "server/http/http.h"
#include "server/http/metrics.h"
#include "server/http/pages.h"

struct tw_http {
    struct tw_http_options options;
    struct tw_budget bodies;
    struct tw_connections connections;
    struct tw_metrics *metrics;
    struct MHD_Daemon *daemons[TW_MAX_LISTENERS];
};

struct tw_exchange {
    struct tw_work work;
    struct tw_http *http;
    struct MHD_Connection *connection;
    struct tw_connection *place;
    struct tw_access access;    /* Its path is the URL's, less any token. */
    const char *origin;         /* If it was admitted. */
    const struct tw_page *page; /* If that is what was asked for. */
    bool wants_metrics;
    bool is_preflight;
    /* The response is final; any more of the body is dropped. A worker stores it last, and so
     * loading it orders the HTTP thread after that worker. */
    atomic_bool answered;
    size_t charged_bytes;
    uint64_t droppable_bytes;
    struct timespec began;
};

static inline const char *tw_exchange_header(const struct tw_exchange *exchange, const char *name)
{
    return MHD_lookup_connection_value(exchange->connection, MHD_HEADER_KIND, name);
}

static inline void tw_exchange_refuse(struct tw_exchange *exchange, unsigned status,
                                      const char *title)
{
    tw_response_refuse(&exchange->work.response, status, title);
    exchange->answered = true;
}

/* Decides from the headers alone what is asked for, and whether the caller may have it. If that
 * settles the response, it sets `answered`. */
void tw_exchange_admit(struct tw_exchange *exchange, const char *url);

/* Queues the response. */
enum MHD_Result tw_exchange_reply(struct tw_exchange *exchange);

/* libmicrohttpd's callbacks for a request, and for its end. */
enum MHD_Result tw_exchange_advance(void *http, struct MHD_Connection *connection, const char *url,
                                    const char *method, const char *version, const char *piece,
                                    size_t *piece_bytes, void **state);
void tw_exchange_end(void *http, struct MHD_Connection *connection, void **state,
                     enum MHD_RequestTerminationCode reason);
