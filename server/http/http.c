#include "server/http/http.h"

#include <stdarg.h>
#include <stdio.h>

#include "server/http/exchange.h"

#define FEWEST_ALL_BODIES_BYTES TW_MIB(64)
#define TLS_PRIORITIES "NORMAL:-VERS-ALL:+VERS-TLS1.3:+VERS-TLS1.2"

enum { LARGEST_BODIES_AT_ONCE = 4, SURPLUS_SILENCE_S = 2 };

/* Where the library's first complaint goes, while this thread starts a server. */
static _Thread_local struct tw_error *start_failure;

TW_PRINTF(2, 0) static void take_complaint(void *context, const char *format, va_list arguments)
{
    (void)context;
    if (!start_failure || start_failure->message[0])
        return;
    vsnprintf(start_failure->message, sizeof start_failure->message, format, arguments);
    start_failure->message[strcspn(start_failure->message, "\n")] = '\0';
}

static void track_connection(void *context, struct MHD_Connection *connection, void **state,
                             enum MHD_ConnectionNotificationCode event)
{
    struct tw_connections *connections = context;
    struct tw_connection *place = *state;

    if (event == MHD_CONNECTION_NOTIFY_STARTED) {
        *state = place = tw_connections_add(
            connections,
            MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd);
        if (place && place->is_surplus)
            MHD_set_connection_option(connection, MHD_CONNECTION_OPTION_TIMEOUT,
                                      (unsigned)SURPLUS_SILENCE_S);
    } else if (place) {
        tw_connections_remove(connections, place);
    }
}

/* The router splits a path before it decodes it. */
static size_t leave_escaped(void *context, struct MHD_Connection *connection, char *text)
{
    (void)context, (void)connection;
    return strlen(text);
}

static struct MHD_Daemon *start_daemon(struct tw_http *http, int socket, struct tw_error *err)
{
    const struct tw_http_options *options = &http->options;
    struct MHD_OptionItem tls[] = {
        { options->tls_key ? MHD_OPTION_HTTPS_MEM_KEY : MHD_OPTION_END, 0,
          (void *)options->tls_key },
        { MHD_OPTION_HTTPS_MEM_CERT, 0, (void *)options->tls_certificate },
        { MHD_OPTION_HTTPS_PRIORITIES, 0, TLS_PRIORITIES },
        { MHD_OPTION_END },
    };
    struct tw_error complaint = { 0 };

    start_failure = &complaint;
    /* clang-format off */
    struct MHD_Daemon *daemon = MHD_start_daemon(
        MHD_USE_AUTO_INTERNAL_THREAD | MHD_ALLOW_SUSPEND_RESUME | MHD_USE_ERROR_LOG |
            (options->tls_key ? MHD_USE_TLS : 0),
        0, NULL, NULL, tw_exchange_advance, http,
        MHD_OPTION_EXTERNAL_LOGGER, take_complaint, NULL,
        MHD_OPTION_LISTEN_SOCKET, socket,
        MHD_OPTION_NOTIFY_COMPLETED, tw_exchange_end, http,
        MHD_OPTION_NOTIFY_CONNECTION, track_connection, &http->connections,
        MHD_OPTION_UNESCAPE_CALLBACK, leave_escaped, NULL,
        MHD_OPTION_CONNECTION_LIMIT, (unsigned)options->limits.connections + TW_SPARE_CONNECTIONS,
        MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)options->limits.silence_s,
        MHD_OPTION_ARRAY, tls,
        MHD_OPTION_END);
    /* clang-format on */

    start_failure = NULL;
    if (!daemon)
        tw_error_set(err, TW_ERR_IO, "cannot start the %s: %.400s",
                     options->tls_key ? "HTTPS server with that certificate and key"
                                      : "HTTP server",
                     complaint.message[0] ? complaint.message : "libmicrohttpd gave no reason");
    return daemon;
}

static struct tw_http *create(const struct tw_http_options *options, struct tw_error *err)
{
    if (options->tls_key && MHD_is_feature_supported(MHD_FEATURE_TLS) != MHD_YES) {
        tw_error_set(err, TW_ERR_UNSUPPORTED, "this libmicrohttpd was built without TLS");
        return NULL;
    }
    struct tw_http *http = tw_alloc(1, sizeof *http, err);

    if (!http)
        return NULL;
    http->options = *options;
    http->bodies.limit_bytes =
        TW_MAX(FEWEST_ALL_BODIES_BYTES, LARGEST_BODIES_AT_ONCE * TW_MIB(options->limits.body_mib));
    pthread_mutex_init(&http->connections.lock, NULL);
    http->connections.limit = (size_t)options->limits.connections;
    http->metrics =
        tw_metrics_create((struct tw_metrics_sources){ options->api, options->scheduler,
                                                       &http->connections, options->log },
                          err);
    return http;
}

struct tw_http *tw_http_start(const struct tw_listeners *listeners,
                              const struct tw_http_options *options, struct tw_error *err)
{
    struct tw_http *http = create(options, err);
    bool ok = http && http->metrics;

    for (size_t i = 0; i < listeners->count; i++) {
        if (ok)
            ok = (http->daemons[i] = start_daemon(http, listeners->sockets[i], err));
        else
            tw_close(listeners->sockets[i]);
    }
    if (ok)
        return http;
    tw_scheduler_stop(options->scheduler);
    tw_http_stop(http);
    return NULL;
}

void tw_http_stop(struct tw_http *http)
{
    if (!http)
        return;
    for (size_t i = 0; i < TW_MAX_LISTENERS; i++) {
        if (http->daemons[i])
            MHD_stop_daemon(http->daemons[i]);
    }
    pthread_mutex_destroy(&http->connections.lock);
    free(http->metrics);
    free(http);
}
