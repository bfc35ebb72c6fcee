/* The Trace Server Protocol, apart from any transport: a request in, a JSON response out.
 * Thread-safe. */
#pragma once

#include "analyses/workspace/workspace.h"
#include "api/request/tokens.h"
#include "base/text/json.h"

#define TW_API_PREFIX "/tsp/api"

/* Past the first, a response goes to a scratch file; past the second, it fails. */
#define TW_RESPONSE_MEMORY_BYTES TW_MIB(24)
#define TW_RESPONSE_MAX_BYTES TW_MIB(2048)

struct tw_api {
    struct tw_workspace *workspace;
    const char *scratch_folder;
    struct tw_tokens *tokens; /* NULL if nobody needs one. */
    struct tw_uploads *uploads;
    tw_words trace_roots;    /* Canonical. */
    struct tw_uuid launched; /* The experiment of the first trace on the command line, or empty. */
};

/* Which workers should run a route, so that long queries never hold up short requests. */
enum tw_queue_kind {
    TW_QUEUE_IMMEDIATE,
    TW_QUEUE_CONTROL,
    TW_QUEUE_QUERY,
    TW_QUEUE_UPLOAD, /* The body is not JSON, and is streamed: see api/routes/uploads.h. */
};

struct tw_handler_context;

struct tw_route {
    const char *method;
    const char *pattern; /* Under the prefix, as openapi.yaml writes it. */
    bool (*handle)(struct tw_handler_context *handler, struct tw_error *err);
    enum tw_role role; /* The least that may use it. */
    enum tw_queue_kind queue;
    /* If set, the answer is a model in the protocol's envelope, and this is the model of one that
     * did not complete; viewers throw on null. */
    const char *empty_model;
    bool is_polled; /* Clients ask again on RUNNING, so it need not wait for the index. */
    const struct tw_query_class *query; /* If the route is an analysis's. */
};

const struct tw_route *tw_routes(void);
size_t tw_route_count(void);

enum { TW_MAX_CAPTURES = 3, TW_MAX_CAPTURE_BYTES = 512 };

struct tw_request {
    const struct tw_route *route;
    char captures[TW_MAX_CAPTURES][TW_MAX_CAPTURE_BYTES]; /* The path's {parts}, decoded. */
    /* The transport sets these, or leaves them zeroed. */
    struct tw_user user;
    const uid_t *account; /* Of a caller on this machine who needs no token. */
    struct tw_cancel_token *cancel_token;
    struct tw_upload *upload;
    bool wants_gzip;
    const char *(*argument)(void *context,
                            const char *name); /* Of the query, undecoded, or NULL. */
    void *context;
};

/* Start it with TW_EMPTY_RESPONSE. The body is in `json.out`, or in `file` if that is open. */
struct tw_response {
    unsigned status;
    struct tw_json json;
    int file;
    uint64_t file_bytes;
    bool is_gzip;
    const char *content_type; /* NULL is JSON. */
};

#define TW_EMPTY_RESPONSE ((struct tw_response){ .file = -1 })

void tw_response_free(struct tw_response *response);

/* Replaces the response with an error whose title is `title`. */
void tw_response_refuse(struct tw_response *response, unsigned status, const char *title);

/* The same, with the message of `err` and the status that goes with its code. */
void tw_response_fail(struct tw_response *response, const struct tw_error *err);

/* Finds the route for an undecoded path. Without one, it is false and fills in the response. */
bool tw_api_route(const char *method, const char *path, struct tw_request *request,
                  struct tw_response *response);

/* Answers a request. False if the answer must wait for indexing, or was cancelled with
 * TW_ERR_PENDING: the response is then empty, and the caller calls again later. */
bool tw_api_answer(const struct tw_api *api, const struct tw_request *request, struct tw_str body,
                   struct tw_response *response);
