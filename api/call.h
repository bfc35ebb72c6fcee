/* What a route's handler works with. */
#pragma once

#include "api/api.h"

struct tw_call {
    const struct tw_api *api;
    const struct tw_request *request;
    const json_t *params; /* The body's "parameters": an object, or NULL if there are none. */
    struct tw_json *json; /* Takes one value with no key: the body, or the envelope's model. */
    unsigned status;      /* Set it to use another than the one that the result implies. */
    /* The dispatcher releases or frees these. On a conflict, it adds them to the error. */
    struct tw_experiment *experiment;
    struct tw_trace_row trace;
};

/* Sets `experiment` to the one that the path names, opening it if need be. */
TW_NODISCARD bool tw_call_open_experiment(struct tw_call *call, struct tw_error *err);

/* Decodes %XX. False if that is malformed, gives a NUL, or does not fit. */
bool tw_percent_decode(struct tw_str text, char *out, size_t out_bytes);
