/* The course of a request: its headers, its body, its turn on a worker, and its end. */
#include "server/http/exchange.h"

#include <netdb.h>

#include "api/routes/uploads.h"

#define UPLOAD_PIECE_BYTES TW_MIB(1)

/* A reply in mid-body is not possible, and one before the body closes the connection, which many
 * clients report in place of the status. So a refused body is read and dropped, up to this much. */
#define MAX_DROPPED_BYTES TW_MIB(64)

static void suspend(struct tw_work *work)
{
    MHD_suspend_connection(((struct tw_exchange *)work)->connection);
}

/* After a piece of an upload, there is no response yet. */
static void resume(struct tw_work *work)
{
    struct MHD_Connection *connection = ((struct tw_exchange *)work)->connection;

    ((struct tw_exchange *)work)->answered = work->response.status != 0;
    MHD_resume_connection(connection);
}

static bool submit(struct tw_exchange *exchange, void (*task)(struct tw_work *work))
{
    exchange->work.task = task;
    if (tw_scheduler_submit(exchange->http->options.scheduler, &exchange->work))
        return true;
    tw_exchange_refuse(exchange, MHD_HTTP_TOO_MANY_REQUESTS,
                       "The server has too many requests pending; try again shortly");
    return false;
}

static void end_upload(struct tw_work *work)
{
    tw_upload_destroy(work->request.upload);
    work->request.upload = NULL;
    tw_buffer_free(&work->body);
}

static void store_piece(struct tw_work *work)
{
    if (!tw_api_continue_upload(&work->request, tw_buffer_str(&work->body), &work->response))
        end_upload(work);
    tw_buffer_clear(&work->body);
}

static void finish_upload(struct tw_work *work)
{
    store_piece(work);
    if (work->request.upload)
        tw_api_answer(((struct tw_exchange *)work)->http->options.api, &work->request, TW_STR(""),
                      &work->response);
    end_upload(work);
}

static void write_metrics(struct tw_work *work)
{
    struct tw_error err;

    if (tw_metrics_write(((struct tw_exchange *)work)->http->metrics, &work->response.json.out,
                         &err))
        work->response.status = MHD_HTTP_OK;
    else
        tw_response_fail(&work->response, &err);
}

static bool check_size(struct tw_exchange *exchange, uint64_t bytes)
{
    int64_t most_mib = exchange->http->options.limits.body_mib;
    struct tw_error err;

    if (bytes <= TW_MIB(most_mib))
        return true;
    tw_error_set(&err, TW_ERR_LIMIT, "The request's body is larger than %lld MiB; see --max-body",
                 (long long)most_mib);
    tw_exchange_refuse(exchange, MHD_HTTP_CONTENT_TOO_LARGE, err.message);
    return false;
}

static void set_busy(struct tw_exchange *exchange, bool is_busy)
{
    tw_connections_set_busy(&exchange->http->connections, exchange->place, is_busy);
}

static enum MHD_Result read_head(struct tw_exchange *exchange, const char *url)
{
    const char *length = tw_exchange_header(exchange, "Content-Length");
    struct tw_work *work = &exchange->work;
    int64_t announced = 0;

    if (length && !tw_str_to_int(tw_str_of(length), &announced))
        announced = INT64_MAX;
    tw_exchange_admit(exchange, url);
    if (!exchange->answered && work->queue != TW_QUEUE_UPLOAD)
        check_size(exchange, (uint64_t)announced);
    else if (!exchange->answered)
        exchange->answered = !tw_api_begin_upload(exchange->http->options.api, &work->request,
                                                  (uint64_t)announced, &work->response);
    if (work->request.upload) {
        set_busy(exchange, true);
        exchange->droppable_bytes = UINT64_MAX;
    }
    if (exchange->answered &&
        ((uint64_t)announced > MAX_DROPPED_BYTES || tw_exchange_header(exchange, "Expect")))
        return tw_exchange_reply(exchange);
    return MHD_YES;
}

static void release_body(struct tw_exchange *exchange)
{
    tw_buffer_free(&exchange->work.body);
    tw_budget_refund(&exchange->http->bodies, exchange->charged_bytes);
    exchange->charged_bytes = 0;
}

static void keep_piece(struct tw_exchange *exchange, struct tw_str piece)
{
    tw_budget_charge(&exchange->http->bodies, piece.size);
    exchange->charged_bytes += piece.size;
    tw_buffer_add_str(&exchange->work.body, piece);
    if (check_size(exchange, exchange->charged_bytes) &&
        (exchange->work.body.failed || tw_budget_is_exceeded(&exchange->http->bodies)))
        tw_exchange_refuse(exchange, MHD_HTTP_TOO_MANY_REQUESTS,
                           "The server is holding too many requests; try again shortly");
    if (exchange->answered)
        release_body(exchange);
}

/* While a worker writes an upload's last piece, the next is left with the library. */
static enum MHD_Result read_body(struct tw_exchange *exchange, struct tw_str piece, size_t *left)
{
    struct tw_work *work = &exchange->work;

    if (exchange->answered) {
        if (piece.size > exchange->droppable_bytes)
            return MHD_NO;
        exchange->droppable_bytes -= piece.size;
    } else if (!work->request.upload) {
        keep_piece(exchange, piece);
    } else if (work->body.size + piece.size >= UPLOAD_PIECE_BYTES) {
        return submit(exchange, store_piece) ? MHD_YES : MHD_NO;
    } else {
        tw_buffer_add_str(&work->body, piece);
        if (work->body.failed)
            return MHD_NO;
    }
    exchange->access.received_bytes += piece.size;
    *left = 0;
    return MHD_YES;
}

static enum MHD_Result answer(struct tw_exchange *exchange)
{
    struct tw_work *work = &exchange->work;

    if (exchange->answered)
        return tw_exchange_reply(exchange);
    if (work->queue == TW_QUEUE_IMMEDIATE) {
        tw_api_answer(exchange->http->options.api, &work->request, tw_buffer_str(&work->body),
                      &work->response);
        return tw_exchange_reply(exchange);
    }
    set_busy(exchange, true);
    if (submit(exchange, exchange->wants_metrics ? write_metrics
                         : work->request.upload  ? finish_upload
                                                 : NULL))
        return MHD_YES;
    return tw_exchange_reply(exchange);
}

static struct tw_exchange *create(struct tw_http *http, struct MHD_Connection *connection,
                                  const char *method)
{
    struct tw_connection *place =
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
    struct tw_exchange *exchange = place ? malloc(sizeof *exchange) : NULL;

    if (!exchange)
        return NULL;
    *exchange = (struct tw_exchange){
        .work = { .response = TW_EMPTY_RESPONSE,
                  .socket = place->socket,
                  .begin = suspend,
                  .done = resume },
        .http = http,
        .connection = connection,
        .place = place,
        .access = { .method = method, .status = TW_STATUS_CLIENT_LEFT },
        .droppable_bytes = MAX_DROPPED_BYTES,
    };
    clock_gettime(CLOCK_MONOTONIC, &exchange->began);
    return exchange;
}

enum MHD_Result tw_exchange_advance(void *http, struct MHD_Connection *connection, const char *url,
                                    const char *method, const char *version, const char *piece,
                                    size_t *piece_bytes, void **state)
{
    struct tw_exchange *exchange = *state;

    (void)version;
    if (!exchange) {
        *state = exchange = create(http, connection, method);
        return exchange ? read_head(exchange, url) : MHD_NO;
    }
    if (*piece_bytes)
        return read_body(exchange, (struct tw_str){ piece, *piece_bytes }, piece_bytes);
    return answer(exchange);
}

static void write_log(const struct tw_exchange *exchange, struct tw_access access)
{
    const struct sockaddr *address =
        MHD_get_connection_info(exchange->connection, MHD_CONNECTION_INFO_CLIENT_ADDRESS)
            ->client_addr;
    socklen_t size =
        address->sa_family == AF_INET ? sizeof(struct sockaddr_in) : sizeof(struct sockaddr_in6);
    char client[NI_MAXHOST] = "";

    getnameinfo(address, size, client, sizeof client, NULL, 0, NI_NUMERICHOST);
    access.client = client;
    access.forwarded_for = tw_exchange_header(exchange, "X-Forwarded-For");
    access.user = exchange->work.request.user.name;
    tw_access_log_write(exchange->http->options.log, &access);
}

static void record(struct tw_exchange *exchange)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    exchange->access.duration_us = (int64_t)(now.tv_sec - exchange->began.tv_sec) * 1000000 +
                                   (now.tv_nsec - exchange->began.tv_nsec) / 1000;
    if (exchange->work.is_unwanted)
        exchange->access.status = TW_STATUS_CLIENT_LEFT;
    tw_metrics_count(exchange->http->metrics, exchange->work.request.route, &exchange->access);
    if (exchange->http->options.log)
        write_log(exchange, exchange->access);
}

void tw_exchange_end(void *http, struct MHD_Connection *connection, void **state,
                     enum MHD_RequestTerminationCode reason)
{
    struct tw_exchange *exchange = *state;

    (void)http, (void)connection, (void)reason;
    if (!exchange)
        return;
    (void)atomic_load(&exchange->answered); /* The client may have left before that was read. */
    record(exchange);
    set_busy(exchange, false);
    tw_upload_abandon(exchange->work.request.upload);
    release_body(exchange);
    tw_response_free(&exchange->work.response);
    free(exchange);
    *state = NULL;
}
