#include "server/http.h"

#include <microhttpd.h>
#include <netinet/in.h>

struct tw_http {
    const struct tw_guard *guard;
    const struct tw_api *api;
    struct tw_scheduler *scheduler;
    struct tw_budget bodies;
    struct MHD_Daemon *daemons[TW_MAX_LISTENERS];
};

/* One request and its response. */
struct exchange {
    struct tw_work work;
    struct MHD_Connection *connection;
    const char *origin;   /* If it was admitted. */
    atomic_bool answered; /* The response is final; any more of the body is dropped. */
    size_t charged_bytes;
};

static const char *header(struct MHD_Connection *connection, const char *name)
{
    return MHD_lookup_connection_value(connection, MHD_HEADER_KIND, name);
}

static const char *argument(void *connection, const char *name)
{
    return MHD_lookup_connection_value(connection, MHD_GET_ARGUMENT_KIND, name);
}

/* A client behind a proxy on this machine is not. */
static bool is_local(struct MHD_Connection *connection)
{
    const union MHD_ConnectionInfo *info =
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CLIENT_ADDRESS);

    if (!info || header(connection, "Forwarded") || header(connection, "X-Forwarded-For"))
        return false;
    if (info->client_addr->sa_family == AF_INET)
        return ntohl(((struct sockaddr_in *)info->client_addr)->sin_addr.s_addr) >> 24 ==
               IN_LOOPBACKNET;
    const struct in6_addr *address = &((struct sockaddr_in6 *)info->client_addr)->sin6_addr;

    return IN6_IS_ADDR_LOOPBACK(address) ||
           (IN6_IS_ADDR_V4MAPPED(address) && address->s6_addr[12] == IN_LOOPBACKNET);
}

static bool accepts_gzip(struct MHD_Connection *connection)
{
    const char *given = header(connection, "Accept-Encoding");

    for (struct tw_str list = tw_str_of(given ? given : ""); list.size;) {
        struct tw_str item = tw_str_take_until(&list, ',');
        struct tw_str coding = tw_str_trim(tw_str_take_until(&item, ';'));
        double quality = 1;

        if (coding.size != strlen("gzip") || strncasecmp(coding.data, "gzip", coding.size) != 0)
            continue;
        tw_str_take_until(&item, '=');
        return !tw_str_to_real(tw_str_trim(item), &quality) || quality > 0;
    }
    return false;
}

static void refuse(struct exchange *exchange, unsigned status, const char *title)
{
    tw_response_refuse(&exchange->work.response, status, title);
    exchange->answered = true;
}

static void refuse_size(struct exchange *exchange)
{
    struct tw_error err;

    tw_error_set(&err, TW_ERR_LIMIT, "The request's body is larger than %zu MiB",
                 TW_MAX_BODY_BYTES >> 20);
    refuse(exchange, MHD_HTTP_CONTENT_TOO_LARGE, err.message);
}

static void add_cors_headers(struct MHD_Response *reply, const struct exchange *exchange,
                             bool is_preflight)
{
    MHD_add_response_header(reply, "Vary", "Origin, Accept-Encoding");
    if (!exchange->origin)
        return;
    MHD_add_response_header(reply, "Access-Control-Allow-Origin", exchange->origin);
    if (!is_preflight)
        return;
    MHD_add_response_header(reply, "Access-Control-Allow-Methods",
                            "GET, POST, PUT, DELETE, OPTIONS, HEAD");
    MHD_add_response_header(reply, "Access-Control-Allow-Headers",
                            "origin, content-type, accept, authorization");
    MHD_add_response_header(reply, "Access-Control-Allow-Private-Network", "true");
    MHD_add_response_header(reply, "Access-Control-Max-Age", "7200");
}

/* Hands the response's body over to libmicrohttpd. */
static struct MHD_Response *make_reply(struct tw_response *response)
{
    struct MHD_Response *reply;

    if (response->json.out.failed)
        return NULL;
    if (response->file >= 0) {
        reply = MHD_create_response_from_fd64(response->file_bytes, response->file);
        response->file = reply ? -1 : response->file;
        return reply;
    }
    reply = MHD_create_response_from_buffer(response->json.out.size, response->json.out.data,
                                            MHD_RESPMEM_MUST_FREE);
    if (reply)
        response->json.out = (struct tw_buffer){ 0 };
    return reply;
}

static enum MHD_Result send_response(struct exchange *exchange, const char *method)
{
    struct MHD_Response *reply = make_reply(&exchange->work.response);

    if (!reply)
        return MHD_NO;
    /* Exactly this: with a charset, the TypeScript client does not parse the body. */
    MHD_add_response_header(reply, "Content-Type", "application/json");
    if (exchange->work.response.is_gzip)
        MHD_add_response_header(reply, "Content-Encoding", "gzip");
    MHD_add_response_header(reply, "X-Content-Type-Options", "nosniff");
    MHD_add_response_header(reply, "Cache-Control", "no-store");
    add_cors_headers(reply, exchange, strcmp(method, "OPTIONS") == 0);
    enum MHD_Result result =
        MHD_queue_response(exchange->connection, exchange->work.response.status, reply);

    MHD_destroy_response(reply);
    return result;
}

static void suspend(struct tw_work *work)
{
    MHD_suspend_connection(((struct exchange *)work)->connection);
}

static void resume(struct tw_work *work)
{
    struct MHD_Connection *connection = ((struct exchange *)work)->connection;

    ((struct exchange *)work)->answered = true;
    MHD_resume_connection(connection);
}

static void read_head(const struct tw_http *http, struct exchange *exchange, const char *url,
                      const char *method)
{
    struct MHD_Connection *connection = exchange->connection;
    struct tw_caller caller = { header(connection, "Host"), header(connection, "Origin"),
                                header(connection, "Sec-Fetch-Site"),
                                header(connection, "Sec-Fetch-Mode") };
    struct tw_error err;

    exchange->work =
        (struct tw_work){ .response = TW_EMPTY_RESPONSE, .begin = suspend, .done = resume };
    if (!tw_guard_admit(http->guard, caller, &err)) {
        refuse(exchange, MHD_HTTP_FORBIDDEN, err.message);
        return;
    }
    exchange->origin = caller.origin;
    /* On one machine, compressing takes longer than sending. */
    exchange->work.request.wants_gzip = accepts_gzip(connection) && !is_local(connection);
    exchange->work.request.argument = argument;
    exchange->work.request.context = connection;
    if (strcmp(method, "OPTIONS") == 0) {
        exchange->work.response.status = MHD_HTTP_OK;
        exchange->answered = true;
    } else if (!tw_api_route(method, url, &exchange->work.request, &exchange->work.response)) {
        exchange->answered = true;
    }
}

/* A reply in mid-body is not possible, so a refused body is read to its end and dropped. */
static void read_body(struct tw_http *http, struct exchange *exchange, struct tw_str piece)
{
    if (exchange->answered)
        return;
    tw_budget_charge(&http->bodies, piece.size);
    exchange->charged_bytes += piece.size;
    tw_buffer_add_str(&exchange->work.body, piece);
    if (exchange->charged_bytes > TW_MAX_BODY_BYTES)
        refuse_size(exchange);
    else if (exchange->work.body.failed || tw_budget_is_exceeded(&http->bodies))
        refuse(exchange, MHD_HTTP_TOO_MANY_REQUESTS,
               "The server is holding too many requests; try again shortly");
    if (exchange->answered) {
        tw_buffer_free(&exchange->work.body);
        tw_budget_refund(&http->bodies, exchange->charged_bytes);
        exchange->charged_bytes = 0;
    }
}

static enum MHD_Result handle(void *context, struct MHD_Connection *connection, const char *url,
                              const char *method, const char *version, const char *upload,
                              size_t *upload_size, void **state)
{
    struct tw_http *http = context;
    struct exchange *exchange = *state;

    (void)version;
    if (!exchange) {
        *state = exchange = calloc(1, sizeof *exchange);
        if (!exchange)
            return MHD_NO;
        exchange->connection = connection;
        read_head(http, exchange, url, method);
        return MHD_YES;
    }
    if (*upload_size) {
        read_body(http, exchange, (struct tw_str){ upload, *upload_size });
        *upload_size = 0;
        return MHD_YES;
    }
    struct tw_work *work = &exchange->work;

    if (exchange->answered)
        return send_response(exchange, method);
    if (work->request.route->lane == TW_LANE_IMMEDIATE)
        tw_api_answer(http->api, &work->request, tw_buffer_str(&work->body), &work->response);
    else if (tw_scheduler_submit(http->scheduler, work))
        return MHD_YES;
    else
        refuse(exchange, MHD_HTTP_TOO_MANY_REQUESTS,
               "The server has too many requests pending; try again shortly");
    return send_response(exchange, method);
}

static void forget(void *context, struct MHD_Connection *connection, void **state,
                   enum MHD_RequestTerminationCode reason)
{
    struct tw_http *http = context;
    struct exchange *exchange = *state;

    (void)connection, (void)reason;
    if (!exchange)
        return;
    /* Reading `answered` orders this after the worker's writes, even if the client has left. */
    (void)atomic_load(&exchange->answered);
    tw_budget_refund(&http->bodies, exchange->charged_bytes);
    tw_buffer_free(&exchange->work.body);
    tw_response_free(&exchange->work.response);
    free(exchange);
    *state = NULL;
}

/* The router splits a path before it decodes it. */
static size_t leave_escaped(void *context, struct MHD_Connection *connection, char *text)
{
    (void)context, (void)connection;
    return strlen(text);
}

struct tw_http *tw_http_start(const struct tw_listeners *listeners, const struct tw_guard *guard,
                              const struct tw_api *api, struct tw_scheduler *scheduler,
                              struct tw_error *err)
{
    struct tw_http *http = tw_alloc(1, sizeof *http, err);
    bool ok = http;

    if (ok)
        *http = (struct tw_http){ guard, api, scheduler,
                                  .bodies.limit_bytes = TW_MAX_ALL_BODIES_BYTES };
    for (size_t i = 0; i < listeners->count; i++) {
        if (!ok) {
            tw_close(listeners->sockets[i]);
            continue;
        }
        http->daemons[i] = MHD_start_daemon(
            MHD_USE_AUTO_INTERNAL_THREAD | MHD_ALLOW_SUSPEND_RESUME, 0, NULL, NULL, handle, http,
            MHD_OPTION_LISTEN_SOCKET, listeners->sockets[i], MHD_OPTION_NOTIFY_COMPLETED, forget,
            http, MHD_OPTION_UNESCAPE_CALLBACK, leave_escaped, NULL, MHD_OPTION_CONNECTION_LIMIT,
            (unsigned)TW_MAX_CONNECTIONS, MHD_OPTION_CONNECTION_TIMEOUT,
            (unsigned)TW_IDLE_TIMEOUT_S, MHD_OPTION_END);
        ok = http->daemons[i] || tw_fail_errno(err, TW_ERR_IO, "cannot start the HTTP server");
    }
    if (ok)
        return http;
    tw_scheduler_stop(scheduler);
    tw_http_stop(http);
    return NULL;
}

void tw_http_stop(struct tw_http *http)
{
    for (size_t i = 0; http && i < TW_MAX_LISTENERS; i++) {
        if (http->daemons[i])
            MHD_stop_daemon(http->daemons[i]);
    }
    free(http);
}
