#include "api/response/large_answer.h"
#include "server/http/exchange.h"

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
    reply = MHD_create_response_from_buffer_with_free_callback(
        response->json.out.size, response->json.out.data,
        tw_answer_release_of(&response->json.out));
    if (reply)
        response->json.out = (struct tw_buffer){ 0 };
    return reply;
}

static bool add_headers(struct MHD_Response *reply, const struct tw_exchange *exchange)
{
    const struct tw_response *response = &exchange->work.response;
    bool is_metrics = exchange->wants_metrics && response->status == MHD_HTTP_OK;
    bool is_preflight = exchange->origin && exchange->is_preflight;
    const char *content_type = response->content_type ? response->content_type : "application/json";
    const struct {
        bool applies;
        const char *name, *value;
    } headers[] = {
        /* Exactly this: with a charset, the TypeScript client does not parse the body. */
        { true, "Content-Type", is_metrics ? TW_METRICS_CONTENT_TYPE : content_type },
        { response->content_type, "Content-Disposition", "attachment" },
        { response->is_gzip, "Content-Encoding", "gzip" },
        { response->status == MHD_HTTP_UNAUTHORIZED, "WWW-Authenticate",
          "Bearer realm=\"tracewell\"" },
        { response->status == MHD_HTTP_TOO_MANY_REQUESTS, "Retry-After", "1" },
        { exchange->place->is_surplus, "Connection", "close" },
        { true, "X-Content-Type-Options", "nosniff" },
        { true, "Cross-Origin-Resource-Policy", "same-origin" },
        { true, "Cache-Control", "no-store" },
        { true, "Vary", "Origin, Accept-Encoding" },
        { exchange->origin, "Access-Control-Allow-Origin", exchange->origin },
        { is_preflight, "Access-Control-Allow-Methods",
          "GET, POST, PUT, PATCH, DELETE, OPTIONS, HEAD" },
        { is_preflight, "Access-Control-Allow-Headers",
          "origin, content-type, accept, authorization" },
        { is_preflight, "Access-Control-Allow-Private-Network", "true" },
        { is_preflight, "Access-Control-Max-Age", "7200" },
    };

    for (size_t i = 0; i < TW_ARRAY_LEN(headers); i++) {
        if (headers[i].applies &&
            MHD_add_response_header(reply, headers[i].name, headers[i].value) != MHD_YES)
            return false;
    }
    return true;
}

enum MHD_Result tw_exchange_reply(struct tw_exchange *exchange)
{
    struct tw_response *response = &exchange->work.response;

    exchange->access.status = response->status;
    exchange->access.sent_bytes = exchange->page        ? exchange->page->size
                                  : response->file >= 0 ? response->file_bytes
                                                        : response->json.out.size;
    if (exchange->page)
        return tw_page_send(exchange->page, exchange->connection);
    /* An error may quote the request, and a token may be in the wrong place there. */
    if (response->status >= MHD_HTTP_BAD_REQUEST && !response->is_gzip)
        tw_tokens_mask((char *)response->json.out.data, response->json.out.size);
    struct MHD_Response *reply = make_reply(response);

    if (!reply)
        return MHD_NO;
    enum MHD_Result result = add_headers(reply, exchange)
                                 ? MHD_queue_response(exchange->connection, response->status, reply)
                                 : MHD_NO;

    MHD_destroy_response(reply);
    return result;
}
