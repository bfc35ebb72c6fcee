#include "server/http/exchange.h"

#define TOKEN_IN_PATH "/token/"

static const char *argument(void *connection, const char *name)
{
    return MHD_lookup_connection_value(connection, MHD_GET_ARGUMENT_KIND, name);
}

/* A client behind a proxy on this machine is not. */
static bool is_local(const struct tw_exchange *exchange)
{
    const union MHD_ConnectionInfo *info =
        MHD_get_connection_info(exchange->connection, MHD_CONNECTION_INFO_CLIENT_ADDRESS);

    return info && !tw_exchange_header(exchange, "Forwarded") &&
           !tw_exchange_header(exchange, "X-Forwarded-For") &&
           tw_address_is_loopback(info->client_addr);
}

static bool accepts_gzip(const struct tw_exchange *exchange)
{
    const char *given = tw_exchange_header(exchange, "Accept-Encoding");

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

/* Takes the token from the front of the path, or else from the header. Empty if there is none. */
static struct tw_str take_token(const struct tw_exchange *exchange, const char **path)
{
    const char *header = tw_exchange_header(exchange, "Authorization");
    struct tw_str rest = tw_str_of(*path);

    if (tw_str_take(&rest, TW_STR(TOKEN_IN_PATH))) {
        *path = strchrnul(rest.data, '/');
        return tw_str_between(rest.data, *path);
    }
    if (header && strncasecmp(header, "Bearer ", strlen("Bearer ")) == 0)
        return tw_str_trim(tw_str_of(header + strlen("Bearer ")));
    return TW_STR("");
}

static void authorise(struct tw_exchange *exchange, struct tw_str token, enum tw_role needed)
{
    struct tw_tokens *tokens = exchange->http->options.api->tokens;
    struct tw_user *user = &exchange->work.request.user;
    struct tw_error err;

    if (!tokens) {
        if (tw_guard_admit_peer(exchange->http->options.guard, exchange->place->socket,
                                &exchange->place->peer, &err))
            user->role = TW_ROLE_ADMIN;
        else
            tw_exchange_refuse(exchange, MHD_HTTP_FORBIDDEN, err.message);
        if (exchange->place->peer.kind == TW_PEER_USER && is_local(exchange))
            exchange->work.request.account = &exchange->place->peer.uid;
    } else if (!token.size) {
        tw_exchange_refuse(exchange, MHD_HTTP_UNAUTHORIZED,
                           "This server needs a token: send 'Authorization: Bearer TOKEN', or put "
                           "the API under " TOKEN_IN_PATH "TOKEN" TW_API_PREFIX);
    } else if (!tw_tokens_identify(tokens, token, user, &err)) {
        tw_exchange_refuse(exchange, MHD_HTTP_INTERNAL_SERVER_ERROR, err.message);
    } else if (user->role == TW_ROLE_NONE) {
        tw_exchange_refuse(exchange, MHD_HTTP_UNAUTHORIZED, "The token is unknown, or was revoked");
    } else if (user->role < needed) {
        tw_error_set(&err, TW_ERR_FORBIDDEN, "This needs the role %s, and the token has only %s",
                     tw_role_name(needed), tw_role_name(user->role));
        tw_exchange_refuse(exchange, MHD_HTTP_FORBIDDEN, err.message);
    }
}

/* Finds what is asked for, and returns the least role that may ask. */
static enum tw_role find_target(struct tw_exchange *exchange, const char *method, const char *path)
{
    struct tw_work *work = &exchange->work;

    exchange->is_preflight = strcmp(method, "OPTIONS") == 0;
    exchange->page = tw_page_find(method, path);
    if (exchange->is_preflight || exchange->page) {
        work->response.status = MHD_HTTP_OK;
        exchange->answered = true;
        return TW_ROLE_NONE;
    }
    exchange->wants_metrics = strcmp(path, "/metrics") == 0 &&
                              (strcmp(method, "GET") == 0 || strcmp(method, "HEAD") == 0);
    if (exchange->wants_metrics) {
        work->queue = TW_QUEUE_CONTROL;
        return TW_ROLE_READER;
    }
    if (!tw_api_route(method, path, &work->request, &work->response)) {
        work->request.route = NULL;
        exchange->answered = true;
        return TW_ROLE_READER;
    }
    work->queue = work->request.route->queue;
    return work->request.route->role;
}

void tw_exchange_admit(struct tw_exchange *exchange, const char *url)
{
    struct tw_request *request = &exchange->work.request;
    struct tw_caller caller = { tw_exchange_header(exchange, "Host"),
                                tw_exchange_header(exchange, "Origin"),
                                tw_exchange_header(exchange, "Sec-Fetch-Site"),
                                tw_exchange_header(exchange, "Sec-Fetch-Mode"),
                                tw_exchange_header(exchange, "Sec-Fetch-Dest") };
    struct tw_str token = take_token(exchange, &url);
    struct tw_error err;

    exchange->access.path = url;
    if (!tw_guard_admit(exchange->http->options.guard, caller, &err)) {
        tw_exchange_refuse(exchange, MHD_HTTP_FORBIDDEN, err.message);
        return;
    }
    exchange->origin = caller.origin;
    /* On one machine, compressing takes longer than sending. */
    request->wants_gzip = accepts_gzip(exchange) && !is_local(exchange);
    request->argument = argument;
    request->context = exchange->connection;
    enum tw_role needed = find_target(exchange, exchange->access.method, url);

    if (needed == TW_ROLE_NONE)
        return;
    if (exchange->place->is_surplus)
        tw_exchange_refuse(exchange, MHD_HTTP_TOO_MANY_REQUESTS,
                           "The server has too many connections; try again shortly");
    else
        authorise(exchange, token, needed);
}
