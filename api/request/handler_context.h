/* What a route's handler works with. */
#pragma once

#include "api/request/api.h"

struct tw_handler_context {
    const struct tw_api *api;
    const struct tw_request *request;
    const json_t *body;   /* An object, or NULL. */
    const json_t *params; /* The body's "parameters": an object, or NULL if there are none. */
    struct tw_json *json; /* Takes one value with no key: the body, or the envelope's model. */
    unsigned status;      /* Set it to use another than the one that the result implies. */
    bool must_wait;     /* Set it if this client will not ask again, though its route is polled. */
    const char *notice; /* Set it to say more than "Completed" in the envelope. */
    struct tw_error overflow; /* Why the rest of the answer is being dropped, if it is. */
    /* In place of `json`: a scratch file that is the answer, or -1. The dispatcher takes it. */
    int file;
    const char *content_type;
    /* The dispatcher releases or frees these. On a conflict, it adds them to the error. */
    struct tw_experiment *experiment, *baseline;
    struct tw_trace_row trace;
};

/* Sets `experiment` to the one that the path names, opening it if need be. */
TW_NODISCARD bool tw_handler_open_experiment(struct tw_handler_context *handler,
                                             struct tw_error *err);

/* Sets `baseline` to the one that "baseline" in `params` names, if any, and waits for its index. */
TW_NODISCARD bool tw_handler_open_baseline(struct tw_handler_context *handler, const json_t *params,
                                           struct tw_error *err);

/* Decodes an argument of the URL's query. False if it is absent, malformed or too long. */
bool tw_handler_argument(const struct tw_handler_context *handler, const char *name, char *out,
                         size_t out_bytes);

/* Fails once the answer has passed its limit, so that a long loop can stop early. */
TW_NODISCARD bool tw_handler_has_room(const struct tw_handler_context *handler,
                                      struct tw_error *err);

/* Decodes %XX. False if that is malformed, gives a NUL, or does not fit. */
bool tw_percent_decode(struct tw_str text, char *out, size_t out_bytes);
